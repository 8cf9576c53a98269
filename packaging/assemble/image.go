package main

import (
	"bytes"
	"io"
	"path/filepath"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/diewith/diewith/packaging/release"
)

// writeImage writes an OCI layout with one image for all of Linux's binaries.
func writeImage(r release.Release) error {
	var images []mutate.IndexAddendum
	for _, b := range r.Binaries {
		if b.OS != "linux" {
			continue
		}
		target := v1.Platform{OS: b.OS, Architecture: b.Arch}
		if b.Arch == "arm" {
			target.Variant = "v7"
		}
		image, err := platformImage(r, target, b.Data)
		if err != nil {
			return err
		}
		images = append(images, mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: &target}})
	}
	if len(images) == 0 {
		return nil
	}
	folder, err := layout.Write(filepath.Join(r.Folder, "oci"), empty.Index)
	if err != nil {
		return err
	}
	return folder.AppendIndex(mutate.AppendManifests(empty.Index, images...))
}

func platformImage(r release.Release, target v1.Platform, binary []byte) (v1.Image, error) {
	archive, err := r.Tar("", release.File{Name: "diewith", Data: binary})
	if err != nil {
		return nil, err
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(archive)), nil }
	layer, err := tarball.LayerFromOpener(open, tarball.WithMediaType(types.OCILayer), tarball.WithCompressedCaching)
	if err != nil {
		return nil, err
	}
	base := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
	base, err = mutate.ConfigFile(base, &v1.ConfigFile{
		OS: target.OS, Architecture: target.Architecture, Variant: target.Variant,
		Created: v1.Time{Time: r.Time}, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{Entrypoint: []string{"/diewith"}, Labels: map[string]string{
			"org.opencontainers.image.description": release.Summary,
			"org.opencontainers.image.licenses":    release.License,
			"org.opencontainers.image.source":      release.Repository,
			"org.opencontainers.image.version":     r.Version.String(),
		}},
	})
	if err != nil {
		return nil, err
	}
	return mutate.Append(base, mutate.Addendum{Layer: layer, History: v1.History{Created: v1.Time{Time: r.Time}}})
}
