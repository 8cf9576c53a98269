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
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/engine"
	"github.com/diewith/diewith/internal/ledger"
	"github.com/diewith/diewith/internal/proc"
	"github.com/diewith/diewith/internal/spawn"
)

// forceSignal tells a Group's watcher to end the grace period. Nothing uses it
// between processes, and a Go program that does not catch it yet ignores it.
const forceSignal = syscall.SIGVTALRM

func serve() {
	if err := checkUnprivileged(); err != nil {
		if engine.IsFront(os.Args) {
			fmt.Fprintln(os.Stderr, "diewith:", err)
			os.Exit(spawn.ExitFailure)
		}
		return
	}
	if code, served := engine.Serve(os.Args, engine.Hooks{}); served {
		// os.Exit would sleep for a second in a host built with -race.
		syscall.Exit(code)
	}
}

// checkUnprivileged refuses a program that gained rights by being executed. As
// a watcher it would run any command with them, for whoever started it.
func checkUnprivileged() error {
	const atSecure = 23 // Linux's AT_SECURE
	vector, _ := unix.Auxv()
	if err := engine.CheckNotSetuid(); err != nil || runtime.GOOS != "linux" || !slices.Contains(vector, [2]uintptr{atSecure, 1}) {
		return err
	}
	return errors.New("refusing to run commands from a program that gains rights when it is executed; remove its file capabilities")
}

func isWatcher(args []string) bool { return engine.IsFront(args) }

func wrap(cmd *exec.Cmd, options Options, force syscall.Signal) error {
	switch {
	case cmd.Err != nil:
		return cmd.Err
	case cmd.Process != nil:
		return errors.New("diewith: the command has been started already; see Group.Adopt")
	case engine.IsFront(cmd.Args):
		return errors.New("diewith: the command has been wrapped already")
	case cmd.Path == "":
		return errors.New("diewith: the command has no Path")
	}
	config := configFor(options, force)
	config.File, config.Args = cmd.Path, cmd.Args
	if len(cmd.Args) == 0 {
		config.Args = []string{cmd.Path}
	}
	return becomeFront(cmd, config)
}

func adopter(child Child, options Options) (*exec.Cmd, error) {
	config := configFor(options, forceSignal)
	config.Adoptee = child.identity
	// It must outlive a SIGKILL to our process group.
	cmd := &exec.Cmd{Stderr: os.Stderr, SysProcAttr: &syscall.SysProcAttr{Setsid: true}}
	return cmd, becomeFront(cmd, config)
}

func configFor(options Options, force syscall.Signal) engine.Config {
	config := engine.NewConfig()
	config.Name, config.Scope, config.ForceSignal = options.Name, options.Scope, force
	config.Spare.Patterns, config.Spare.Detached = options.Spare, options.SpareDetached
	config.Watch.Launcher = os.Getpid()
	config.Grace = options.grace()
	// The command's environment may lack the variable, and we must find its record.
	if os.Getenv(ledger.DirectoryVariable) != "" {
		config.LedgerDirectory = ledger.Directories()[0]
	}
	if options.StopSignal != 0 {
		// A host stops a run with SIGTERM, and means the stop signal by it.
		config.StopSignal = options.StopSignal
		config.Rewrites = []engine.Rewrite{{From: syscall.SIGTERM, To: options.StopSignal}}
	}
	return config
}

func becomeFront(cmd *exec.Cmd, config engine.Config) (err error) {
	if !initialized.Load() {
		return ErrNoInit
	}
	if err = cmp.Or(checkUnprivileged(), config.Check()); err == nil {
		config.Executable, err = proc.Executable()
	}
	if err != nil {
		return fmt.Errorf("diewith: %w", err)
	}
	cmd.Path, cmd.Args = config.Executable, engine.FrontArgs(config)
	return nil
}

// askToStop also continues the watcher, which stops whenever its command does.
func askToStop(watcher *os.Process) {
	_ = watcher.Signal(syscall.SIGTERM) // an error means that it has exited
	_ = watcher.Signal(syscall.SIGCONT)
}
