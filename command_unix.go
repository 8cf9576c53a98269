//go:build linux || darwin || freebsd || openbsd || netbsd

package diewith

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/keeper"
	"github.com/diewith/diewith/internal/ledger"
	"github.com/diewith/diewith/internal/plan"
	"github.com/diewith/diewith/internal/proc"
	"github.com/diewith/diewith/internal/role"
	"github.com/diewith/diewith/internal/signals"
	"github.com/diewith/diewith/internal/spawn"
)

// forceSignal tells a Group's watcher to end the grace period. Nothing uses it
// between processes, and a Go program that does not catch it yet ignores it.
const forceSignal = syscall.SIGVTALRM

var initialized atomic.Bool

func serve() {
	defer initialized.Store(true)
	if err := checkUnprivileged(); err != nil {
		if role.IsWatcher(os.Args) {
			fmt.Fprintln(os.Stderr, "diewith:", err)
			os.Exit(spawn.ExitFailure)
		}
		return
	}
	if code, served := role.Serve(os.Args, keeper.Hooks{}); served {
		// os.Exit would sleep for a second in a host built with -race.
		syscall.Exit(code)
	}
}

// checkUnprivileged refuses a program that gained rights by being executed. As
// a watcher it would run any command with them, for whoever started it.
func checkUnprivileged() error {
	const atSecure = 23 // Linux's AT_SECURE
	vector, _ := unix.Auxv()
	if err := role.CheckNotSetuid(); err != nil || runtime.GOOS != "linux" || !slices.Contains(vector, [2]uintptr{atSecure, 1}) {
		return err
	}
	return errors.New("refusing to run commands from a program that gains rights when it is executed; remove its file capabilities")
}

func isWatcher(args []string) bool { return role.IsWatcher(args) }

func wrap(cmd *exec.Cmd, options Options, force syscall.Signal) error {
	switch {
	case cmd.Err != nil:
		return cmd.Err
	case cmd.Process != nil:
		return errors.New("diewith: the command has been started already; see Group.Adopt")
	case role.IsWatcher(cmd.Args):
		return errors.New("diewith: the command has been wrapped already")
	case cmd.Path == "":
		return errors.New("diewith: the command has no Path")
	}
	request := requestFor(options, force)
	request.File, request.Args = cmd.Path, cmd.Args
	if len(cmd.Args) == 0 {
		request.Args = []string{cmd.Path}
	}
	return becomeWatcher(cmd, request, role.FrontArgs)
}

func adopter(adoptee proc.Identity, options Options) (*exec.Cmd, error) {
	request := requestFor(options, forceSignal)
	request.Args = []string{options.Name}
	// It must outlive a SIGKILL to our process group.
	cmd := &exec.Cmd{Stderr: os.Stderr, SysProcAttr: &syscall.SysProcAttr{Setsid: true}}
	return cmd, becomeWatcher(cmd, request, func(r plan.Request) []string { return role.AdopterArgs(r, adoptee) })
}

func requestFor(options Options, force syscall.Signal) plan.Request {
	request := plan.NewRequest()
	request.Name, request.Scope, request.Forward.Force = options.Name, options.Scope, force
	request.Spare.Patterns, request.Spare.Detached = options.Spare, options.SpareDetached
	request.Watch.Launcher = os.Getpid()
	request.Grace = options.grace()
	// The command's environment may lack the variable, and we must find its record.
	if os.Getenv(ledger.DirectoryVariable) != "" {
		request.LedgerDirectory = ledger.Directories()[0]
	}
	if options.StopSignal != 0 {
		// A host stops a run with SIGTERM, and means the stop signal by it.
		request.StopSignal = options.StopSignal
		request.Forward.Rewrites = signals.Rewrites{{From: syscall.SIGTERM, To: options.StopSignal}}
	}
	return request
}

func becomeWatcher(cmd *exec.Cmd, request plan.Request, args func(plan.Request) []string) (err error) {
	if !initialized.Load() {
		return ErrNoInit
	}
	if err = cmp.Or(checkUnprivileged(), request.Check()); err == nil {
		request.Executable, err = proc.Executable()
	}
	if err != nil {
		return fmt.Errorf("diewith: %w", err)
	}
	cmd.Path, cmd.Args = request.Executable, args(request)
	return nil
}

// askToStop also continues the watcher, which stops whenever its command does.
func askToStop(watcher *os.Process) {
	_ = watcher.Signal(syscall.SIGTERM) // an error means that it has exited
	_ = watcher.Signal(syscall.SIGCONT)
}
