//go:build linux || darwin || freebsd || openbsd || netbsd

package early

import (
	"errors"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/end/result"
	"github.com/diewith/diewith/internal/format/eventlog"
	"github.com/diewith/diewith/internal/format/flags"
	"github.com/diewith/diewith/internal/role"
	"github.com/diewith/diewith/internal/run/control"
	"github.com/diewith/diewith/internal/run/plan"
	"github.com/diewith/diewith/internal/sys/spawn"
	"github.com/diewith/diewith/internal/sys/title"
)

// libraryFlag begins the command line that the Node and Python packages use:
//
//	diewith --for-library CONTROL_FD STATUS_FD [flags] -- COMMAND [ARG...]
//
// Each package brings its own binary, so this form is not public, and may change.
const libraryFlag = "--for-library"

// runForLibrary runs the arguments that follow libraryFlag, and returns the exit status.
func runForLibrary(args []string) (code int) {
	title.SetName("diewith") // it may have been started through /proc/self/fd
	controlFd, controlErr := parseStatusDescriptor(args[0])
	statusFd, statusErr := parseStatusDescriptor(args[1])
	if err := errors.Join(controlErr, statusErr); err != nil {
		return result.Unstarted(eventlog.New(eventlog.Options{}, unix.Stderr), err).Failure.Code
	}
	request, err := libraryRequest(args[2:])
	if err == nil {
		request.Preparation, err = control.ReadPreparation(controlFd)
	}
	if err != nil {
		result.OpenStatus(statusFd).Finish(&result.Result{Failure: spawn.Failure{Code: spawn.ExitUsage, Text: err.Error()}})
		return spawn.ExitUsage
	}
	request.ControlFd, request.StatusFd = controlFd, statusFd
	if request.Log.Level < eventlog.Verbose && !request.Trace { // those two ask for a log on stderr
		request.Log.StatusFd = statusFd
	}
	return role.Run(request, BPF())
}

// libraryRequest reads a run's flags and command, with the defaults under which
// diewith's own process behaves as the command would.
func libraryRequest(args []string) (plan.Request, error) {
	request := plan.NewRequest()
	request.Reraise = true
	request.Forward.Passed = append(request.Forward.Passed, unix.SIGTERM, unix.SIGINT)
	var argv0 []string
	rest, err := append(RunFlags(&request),
		flag{Long: "argv0", Value: "NAME", Set: flags.Onto(&argv0, flags.Verbatim[string])},
		flags.Switch("no-shell", "", &request.NoShell),
	).Parse(args, os.Getenv)
	if err != nil {
		return request, err
	}
	if len(rest) < 2 || rest[0] != "--" {
		return request, errors.New("the option `flags` holds a word that is not a flag; give the command's own arguments with the command")
	}
	request.Args = rest[1:]
	if argv0 != nil {
		request.File, request.Args = rest[1], slices.Concat(argv0[:1], rest[2:])
	}
	return request, nil
}
