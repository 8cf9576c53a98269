// Clonewheel writes the wheel for "pip install git+URL" into FOLDER, around a binary that was
// built on this machine. TAG is Python's name for the machine, such as linux_x86_64.
//
//	go run -C packaging ./clonewheel BINARY VERSION TAG FOLDER
package main

import (
	"log"
	"os"
	"time"

	"github.com/diewith/diewith/packaging/release"
)

func main() {
	log.SetFlags(0)
	log.SetPrefix("clonewheel: ")
	if len(os.Args) != 5 {
		log.Fatal("usage: clonewheel BINARY VERSION TAG FOLDER")
	}
	if err := writeWheel(os.Args[1], os.Args[2], os.Args[3], os.Args[4]); err != nil {
		log.Fatal(err)
	}
}

func writeWheel(binaryPath, version, tag, folder string) error {
	binary, err := os.ReadFile(binaryPath)
	if err != nil {
		return err
	}
	r := release.Release{Time: time.Now(), Folder: folder}
	if version == "devel" { // the sources are not in a git checkout
		version = "0.0.0+devel"
	}
	if r.Version, err = release.ParseVersion(version); err != nil {
		return err
	}
	if r.Licenses, err = release.ReadFiles("..", "LICENSE"); err != nil {
		return err
	}
	return r.WriteWheel([]string{tag}, binary)
}
