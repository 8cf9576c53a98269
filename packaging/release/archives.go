package release

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// FromArchives gives the release whose archives, diewith_VERSION_OS_ARCH.tar.gz, are in a folder.
func FromArchives(folder string) (Release, error) {
	r := Release{Folder: folder}
	entries, err := os.ReadDir(folder)
	if err != nil {
		return r, err
	}
	for _, entry := range entries {
		stem, isArchive := strings.CutSuffix(entry.Name(), ".tar.gz")
		parts := strings.Split(stem, "_")
		if !isArchive || len(parts) != 4 || parts[0] != "diewith" {
			continue
		}
		i := slices.IndexFunc(platforms, func(p Platform) bool { return p.OS == parts[2] && p.Arch == parts[3] })
		if i < 0 {
			return r, fmt.Errorf("%s/%s is missing from platforms.go", parts[2], parts[3])
		}
		if r.Version, err = ParseVersion(parts[1]); err != nil {
			return r, err
		}
		if err := r.addArchive(platforms[i]); err != nil {
			return r, fmt.Errorf("%s: %w", entry.Name(), err)
		}
	}
	if len(r.Binaries) == 0 {
		return r, fmt.Errorf("%s has no archive of diewith; run make dist", folder)
	}
	return r, nil
}

func (r Release) archiveName(p Platform) string {
	return fmt.Sprintf("diewith_%s_%s_%s.tar.gz", r.Version, p.OS, p.Arch)
}

// addArchive takes in a platform's binary. The licences and the time are the same in every archive.
func (r *Release) addArchive(p Platform) error {
	compressed, err := os.Open(filepath.Join(r.Folder, r.archiveName(p)))
	if err != nil {
		return err
	}
	defer compressed.Close()
	archive, err := gzip.NewReader(compressed)
	if err != nil {
		return err
	}
	r.Licenses = nil
	members := tar.NewReader(archive)
	for {
		header, err := members.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		data, err := io.ReadAll(members)
		if err != nil {
			return err
		}
		switch name := path.Base(header.Name); name {
		case "diewith":
			r.Binaries = append(r.Binaries, Binary{p, data})
			r.Time = header.ModTime.UTC()
		case "LICENSE", "THIRD_PARTY_LICENSES":
			r.Licenses = append(r.Licenses, File{name, data})
		}
	}
}
