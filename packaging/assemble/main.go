// Assemble puts the binaries that GoReleaser has built into the packages that its free
// edition does not make: npm's, Python's, an OCI image and a Homebrew formula.
//
// scripts/dist runs it at the top of the checkout. The same input gives the same bytes.
package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"
)

const (
	summary    = "End a command's whole process tree when its launcher dies"
	repository = "https://github.com/diewith/diewith"
	// license includes those of the code that is linked in.
	license = "MIT AND BSD-3-Clause AND Apache-2.0"

	// staging is where scripts/dist has put the licences, and GoReleaser its output.
	staging = ".cache/dist"
	output  = "dist"
)

// release is what goes into the packages.
type release struct {
	version  version
	time     time.Time
	binaries []binary
	licenses []file
}

type binary struct {
	platform
	data []byte
}

func main() {
	log.SetFlags(0)
	log.SetPrefix("assemble: ")
	r, err := load()
	if err == nil {
		err = errors.Join(r.writeNPM(), r.writeWheels(), r.writeImage(), r.writeFormula())
	}
	if err != nil {
		log.Fatal(err)
	}
}

func load() (r release, err error) {
	if r.version, err = parseVersion(os.Getenv("VERSION")); err != nil {
		return r, err
	}
	seconds, err := strconv.ParseInt(os.Getenv("SOURCE_DATE_EPOCH"), 10, 64)
	if err != nil {
		return r, fmt.Errorf("SOURCE_DATE_EPOCH: %w", err)
	}
	r.time = time.Unix(seconds, 0).UTC()
	if r.licenses, err = readFiles(staging, "LICENSE", "THIRD_PARTY_LICENSES"); err != nil {
		return r, err
	}
	r.binaries, err = readBinaries()
	return r, err
}

// readBinaries gives the full build of each target that GoReleaser lists.
func readBinaries() (binaries []binary, err error) {
	type artifact struct {
		Type, Path, Goos, Goarch string
		Extra                    struct{ ID string }
	}
	var artifacts []artifact
	list, err := os.ReadFile(filepath.Join(staging, "goreleaser/artifacts.json"))
	if err == nil {
		err = json.Unmarshal(list, &artifacts)
	}
	if err != nil {
		return nil, err
	}
	for _, built := range artifacts {
		if built.Type != "Binary" || built.Extra.ID != "diewith" {
			continue
		}
		i := slices.IndexFunc(platforms, func(p platform) bool { return p.os == built.Goos && p.arch == built.Goarch })
		if i < 0 {
			return nil, fmt.Errorf("%s/%s is missing from platforms.go", built.Goos, built.Goarch)
		}
		data, err := os.ReadFile(built.Path)
		if err != nil {
			return nil, err
		}
		binaries = append(binaries, binary{platforms[i], data})
	}
	// They are listed as their builds finish.
	slices.SortFunc(binaries, func(a, b binary) int { return cmp.Or(cmp.Compare(a.os, b.os), cmp.Compare(a.arch, b.arch)) })
	return binaries, nil
}
