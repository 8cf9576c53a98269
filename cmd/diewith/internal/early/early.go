//go:build linux || darwin || freebsd || openbsd || netbsd

// Package early runs the common cases before main: a keeper, a gate,
// "diewith [flags] -- COMMAND" and "diewith mcp run". It also has those flags.
//
// During an init function the runtime holds us on the first thread. To ask for that later, with
// LockOSThread, costs one more thread in each process, and users have limits on those. Go also
// initialises a package as soon as its own imports are ready, so this one goes ahead of those that
// only subcommands need.
package early

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/diewith/diewith/internal/end/tree"
	"github.com/diewith/diewith/internal/format/ledger"
	"github.com/diewith/diewith/internal/role"
	"github.com/diewith/diewith/internal/run/plan"
	"github.com/diewith/diewith/internal/sys/title"
)

func init() {
	args := os.Args
	if role.CheckNotSetuid() != nil {
		return // main says so
	}
	if code, served := role.Serve(args, BPF()); served {
		os.Exit(code)
	}
	if len(args) > 3 && args[1] == libraryFlag {
		os.Exit(runForLibrary(args[2:]))
	}
	if len(args) < 3 || filepath.Base(args[0]) != "diewith" {
		return
	}
	if !strings.HasPrefix(args[1], "-") {
		runServer(args[1:])
		return
	}
	request, rest, err := plan.NewRequest(), args[1:], error(nil)
	if args[1] != "--" || hasFlagVariables() { // otherwise building the flags is a cost to do without
		rest, err = RunFlags(&request).Parse(rest, os.Getenv)
	}
	// Anything else is left for main, which has the help and the messages.
	if err == nil && len(rest) > 1 && rest[0] == "--" {
		request.Args = rest[1:]
		os.Exit(role.Run(request, BPF()))
	}
}

// VariablePrefix starts the name of each variable that stands in for a flag.
const VariablePrefix = "DIEWITH_"

// hasFlagVariables reports whether the environment may set a flag.
func hasFlagVariables() bool {
	return slices.ContainsFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return strings.HasPrefix(name, VariablePrefix) && name != ledger.DirectoryVariable && name != tree.MarkerVariable
	})
}

// A run hides its arguments from ps, so they must be copied before any is parsed.
// Variables are initialised before every init function, whatever its file.
var _ = func() bool {
	title.Detach()
	return true
}()
