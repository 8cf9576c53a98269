// Package release writes the packages that GoReleaser's free edition does not make: npm's,
// Python's and a Homebrew formula. The same input gives the same bytes.
//
// It reads the libraries' sources relative to the folder packaging, so run its commands there.
// It imports only the standard library, because pip compiles it for an install from a clone.
package release

import "time"

// What every package says of itself.
const (
	Summary    = "End a command's whole process tree when its launcher dies"
	Repository = "https://github.com/diewith/diewith"
	// License includes those of the code that is linked in.
	License = "MIT AND BSD-3-Clause AND Apache-2.0"
)

// Release is what goes into the packages.
type Release struct {
	Version Version
	// Time is given to every file in a package.
	Time     time.Time
	Binaries []Binary
	Licenses []File
	// Folder is where the packages are written.
	Folder string
}

// Binary is diewith, built for one platform.
type Binary struct {
	Platform
	Data []byte
}
