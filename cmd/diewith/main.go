//go:build linux || darwin || freebsd || openbsd || netbsd

package main

import (
	"os"
	"path/filepath"
	"runtime"

	"github.com/diewith/diewith/internal/doctor"
	"github.com/diewith/diewith/internal/engine"
	"github.com/diewith/diewith/internal/spawn"
)

func main() {
	growStack(false)
	os.Exit(dispatch(os.Args))
}

// growStack has the stack grow now, in one step. Each growth reads the binary's
// tables for every frame on the stack, which is slow while those pages are cold.
//
//go:noinline
func growStack(never bool) {
	if never {
		var room [20 << 10]byte
		runtime.KeepAlive(&room)
	}
}

func dispatch(args []string) int {
	if err := engine.CheckNotSetuid(); err != nil {
		return complain(spawn.ExitFailure, err)
	}
	if code, served := engine.Serve(args, hooks()); served {
		return code
	}
	if code, served := doctor.Serve(args); served {
		return code
	}
	if len(args) == 0 {
		args = []string{"diewith"}
	}
	if standIn := standInFor(filepath.Base(args[0])); standIn != nil {
		return standIn.execute(args[1:])
	}
	if len(args) > 2 && args[1] == "--" && !hasFlagVariables() {
		// With nothing to parse, building the flags is a cost to do without.
		return runWith(engine.NewConfig(), args[2:])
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
