package proxy

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/end/watch"
	"github.com/diewith/diewith/internal/run/plan"
	"github.com/diewith/diewith/internal/sys/inspect"
	"github.com/diewith/diewith/internal/sys/spawn"
	"github.com/diewith/diewith/internal/sys/usage"
)

// check refuses a run whose server could not sleep, or not safely.
func check(request *plan.Request) error {
	err := request.Check()
	switch {
	case err != nil:
	case request.StatusFd != 0:
		err = errors.New("--status-fd describes one start of a command, and --sleep makes several; drop one of them")
	case slices.Contains(request.Forward.Passed, unix.SIGTERM) || request.Forward.Rewrites.Apply(unix.SIGTERM) == 0:
		err = errors.New("with --sleep, SIGTERM is how diewith stop ends the run, so it cannot be passed or dropped; drop one of the flags")
	case request.WatchFd >= 0:
		err = watch.CheckDescriptor(request.WatchFd)
	}
	if err != nil {
		return spawn.Failure{Code: spawn.ExitUsage, Text: err.Error()}
	}
	if err := CanSleep(); err != nil {
		return fmt.Errorf("--sleep cannot tell an idle server from one that is at work, as %w; drop the flag", err)
	}
	return nil
}

// CanSleep says why no server can be put to sleep on this system, or returns nil.
func CanSleep() error {
	if err := inspect.Check(); err != nil {
		return fmt.Errorf("the process table cannot be read: %w", err)
	}
	if _, err := usage.WorkOf(os.Getpid()); err != nil {
		return fmt.Errorf("this system does not show what a process writes: %w", err)
	}
	return nil
}
