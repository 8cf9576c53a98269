// Assemble completes a release. From the archives that GoReleaser has put in DIST, it writes
// the npm packages, the wheels, an OCI image, a Homebrew formula and SHA256SUMS.
//
//	go run -C packaging ./assemble DIST [SYSTEM...]
//
// Each SYSTEM, such as darwin, is held back: its files are deleted, and no package names it.
// The packages of the other systems keep their bytes.
package main

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"slices"

	"github.com/diewith/diewith/packaging/release"
)

func main() {
	log.SetFlags(0)
	log.SetPrefix("assemble: ")
	if len(os.Args) < 2 {
		log.Fatal("usage: assemble DIST [SYSTEM...]")
	}
	if err := assemble(os.Args[1], os.Args[2:]); err != nil {
		log.Fatal(err)
	}
}

func assemble(dist string, heldBack []string) error {
	r, err := release.FromArchives(dist)
	if err != nil {
		return err
	}
	stale := []string{"npm", "*.whl", "oci", "homebrew"}
	for _, system := range heldBack {
		kept := slices.DeleteFunc(r.Binaries, func(b release.Binary) bool { return b.OS == system })
		if len(kept) == len(r.Binaries) {
			return fmt.Errorf("%s has no archive for %q to hold back; name a system as Go does, such as darwin", dist, system)
		}
		r.Binaries = kept
		stale = append(stale, "diewith*_"+system+"_*")
	}
	if len(r.Binaries) == 0 {
		return errors.New("every system would be held back, which leaves nothing to release")
	}
	if err := removeMatches(dist, stale); err != nil {
		return err
	}
	if err := errors.Join(r.WriteNPM(), r.WriteWheels(), r.WriteFormula(), writeImage(r)); err != nil {
		return err
	}
	return writeChecksums(dist)
}

func removeMatches(folder string, patterns []string) (err error) {
	for _, pattern := range patterns {
		names, _ := fs.Glob(os.DirFS(folder), pattern)
		for _, name := range names {
			err = errors.Join(err, os.RemoveAll(filepath.Join(folder, name)))
		}
	}
	return err
}

// writeChecksums lists the files for the release's download page. The workflow uploads exactly
// these. The npm packages and the image go to registries, which keep checksums of their own.
func writeChecksums(dist string) error {
	var list []byte
	names, _ := fs.Glob(os.DirFS(dist), "diewith*")
	for _, name := range names {
		data, err := os.ReadFile(filepath.Join(dist, name))
		if err != nil {
			return err
		}
		list = fmt.Appendf(list, "%x  %s\n", sha256.Sum256(data), name)
	}
	return os.WriteFile(filepath.Join(dist, "SHA256SUMS"), list, 0o644)
}
