//go:build linux || darwin || freebsd || openbsd || netbsd

package main

import "runtime/debug"

// release is set by the linker in make build and make dist.
var release string

// version is the release, or else what the go command recorded of the source.
// It records nothing outside a git checkout, or with -buildvcs=false.
func version() string {
	if release != "" {
		return release
	}
	if build, ok := debug.ReadBuildInfo(); ok && build.Main.Version != "" && build.Main.Version != "(devel)" {
		return build.Main.Version
	}
	return "devel"
}
