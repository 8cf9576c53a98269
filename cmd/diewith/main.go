//go:build linux || darwin || freebsd || openbsd || netbsd

// GOMAXPROCS is ours to set, and following the machine costs a goroutine at each start.
//go:debug updatemaxprocs=0

package main

import (
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"

	"github.com/diewith/diewith/internal/role"
	"github.com/diewith/diewith/internal/survey/doctor"
	"github.com/diewith/diewith/internal/survey/watcher"
	"github.com/diewith/diewith/internal/sys/spawn"
)

func main() { os.Exit(dispatch(os.Args)) }

func dispatch(args []string) int {
	if err := role.CheckNotSetuid(); err != nil {
		return complain(spawn.ExitFailure, err)
	}
	if code, served := doctor.Serve(args); served {
		return code
	}
	if code, served := watcher.Serve(args); served {
		return code
	}
	if len(args) == 0 {
		args = []string{"diewith"}
	}
	if standIn := standInFor(filepath.Base(args[0])); standIn != nil {
		return standIn.execute(args[1:])
	}
	if len(args) > 1 && (args[1] == "help" || args[1] == "version") {
		// "help ps" is "ps --help".
		if len(args) > 2 && !slices.Contains(subcommandNames()[2:], args[2]) {
			return complain(spawn.ExitUsage, notAProgram(args[1], args[2:]))
		}
		args = slices.Concat(args[:1], args[2:], []string{"--" + args[1]})
	}
	if len(args) > 1 {
		for _, sub := range subcommands() {
			if sub.name == args[1] {
				return sub.build().execute(args[2:])
			}
		}
	}
	return runCommand(args[1:]).execute(args[1:])
}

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
