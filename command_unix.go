//go:build linux || darwin || freebsd || openbsd || netbsd

package diewith

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"

	"github.com/diewith/diewith/internal/engine"
	"github.com/diewith/diewith/internal/proc"
)

// forceSignal tells a Group's watcher to end the grace period. Nothing uses it
// between processes, and a Go program that does not catch it yet ignores it.
const forceSignal = syscall.SIGVTALRM

func serve() {
	if code, served := engine.Serve(os.Args, engine.Hooks{}); served {
		os.Exit(code)
	}
}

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
	if options.Grace != 0 {
		config.Grace = max(options.Grace, 0)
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
	if err = config.Check(); err == nil {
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
