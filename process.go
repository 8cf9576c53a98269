package diewith

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/diewith/diewith/internal/end/stop"
	"github.com/diewith/diewith/internal/sys/proc"
)

// Process is one run of a [Group].
type Process struct {
	run     Run
	options Options
	watcher *exec.Cmd
	command proc.Identity
	// status is zero for an adopted process.
	status  statusReader
	adopted bool
	// leave takes it out of its group.
	leave func()
	// hurried is done once nobody will wait out a grace period.
	hurried context.Context
	hurry   context.CancelFunc

	// settled is closed once the start is over. watcher is nil if that failed.
	settled, done chan struct{}
	// exit is the command's status, and failure says that the tree is not gone.
	exit, failure error
	result        Result
}

// Run describes the run.
func (p *Process) Run() Run { return p.run }

// CommandPID returns the PID of the command itself, and not of its watcher.
func (p *Process) CommandPID() int { return p.command.PID }

// Signal sends a signal to the command itself. It begins no stop, unless the command
// then exits. The error is [os.ErrProcessDone] if it has exited already.
func (p *Process) Signal(sig os.Signal) error {
	number, ok := sig.(syscall.Signal)
	switch {
	case !ok:
		return p.wrapError(fmt.Errorf("cannot send %v; use a syscall.Signal", sig))
	case proc.Check() != nil:
		return p.wrapError(fmt.Errorf("cannot tell which process is the command: %w", proc.Check()))
	case p.command.Birth == 0 || p.command.Gone():
		return os.ErrProcessDone
	}
	return signalProcess(p.command, number)
}

// Stop is [Group.Stop] for this run, and never for a later one of the same name. For
// a run that has ended, it returns at once.
func (p *Process) Stop(ctx context.Context) error {
	select {
	case <-p.done:
		return p.wrapError(p.failure)
	default:
		return p.stop(ctx)
	}
}

// Result waits for Done, and says how the run ended.
func (p *Process) Result() Result {
	<-p.done
	return p.result
}

// Done is closed once the tree is gone and the name is free.
func (p *Process) Done() <-chan struct{} { return p.done }

// Wait waits for Done, and returns what cmd.Wait did. For an adopted process,
// whose status belongs to whoever started it, that is normally nil.
func (p *Process) Wait() error {
	<-p.done
	return errors.Join(p.exit, p.failure)
}

func (p *Process) reap() {
	defer close(p.done)
	defer p.leave()
	defer p.hurry()
	err := p.watcher.Wait()
	if p.adopted {
		if err != nil {
			p.failure = fmt.Errorf("its watcher failed, and the tree may be left: %w", err)
		}
		return
	}
	// The watcher removes its record once the tree is gone. So a record that is
	// still there means that it was killed, or that something survived.
	p.failure = sweepWatcher(p.hurried, p.watcher.Process.Pid)
	p.result = p.status.result()
	// A spared process may hold the pipes for ever. Otherwise output was lost.
	if spared := p.options.spares() || len(p.result.Spared) > 0; !spared || !errors.Is(err, exec.ErrWaitDelay) {
		p.exit = err
	}
}

func (p *Process) hasSettled() bool {
	select {
	case <-p.settled:
		return true
	default:
		return false
	}
}

func (p *Process) stop(ctx context.Context) error {
	select {
	case <-p.settled:
	case <-ctx.Done():
		p.hurry()
		if !p.hasSettled() {
			p.leave()
			return p.wrapError(fmt.Errorf("killed while it was starting: %w", ctx.Err()))
		}
	}
	if p.watcher == nil {
		return nil
	}
	_ = askToStop(p.watcher.Process) // an error means that it has exited
	select {
	case <-p.done:
		return p.wrapError(p.failure)
	case <-ctx.Done():
	}
	p.hurry()
	// A watcher that is still starting ignores the signal, so it is repeated.
	again := time.NewTicker(20 * time.Millisecond)
	defer again.Stop()
	giveUp := time.After(stop.KillWait + time.Second)
	for {
		_ = p.watcher.Process.Signal(forceSignal) // an error means that it has exited
		select {
		case <-p.done:
			return p.wrapError(errors.Join(fmt.Errorf("killed: %w", ctx.Err()), p.failure))
		case <-again.C:
		case <-giveUp:
			_ = p.watcher.Process.Kill()
			p.leave()
			return p.wrapError(fmt.Errorf("it did not end: %w", ctx.Err()))
		}
	}
}

func (p *Process) wrapError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("diewith: %q in scope %q: %w", p.run.Name, p.run.Scope, err)
}
