// Package drive carries out the stop sequence's answers on trees of processes.
// The keeper, a takeover, sweep, guard and the library all stop through it, and
// differ only in how their members are found.
package drive

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"

	"github.com/diewith/diewith/internal/end/result"
	"github.com/diewith/diewith/internal/end/stop"
	"github.com/diewith/diewith/internal/end/tree"
	"github.com/diewith/diewith/internal/format/eventlog"
	"github.com/diewith/diewith/internal/sys/contain"
	"github.com/diewith/diewith/internal/sys/proc"
	"github.com/diewith/diewith/internal/sys/signals"
)

// Options say how to stop.
type Options struct {
	Policy stop.Policy
	// Signal asks a process to exit. CommandSignal does so for the command.
	Signal, CommandSignal syscall.Signal
	Spare                 tree.SpareRules
	// Timeout, if not 0, runs from New to the start of a stop.
	Timeout time.Duration
}

// Subject is what a Driver works on.
type Subject struct {
	Finder  tree.Finder
	Command tree.Command
	// Named and Inherited are as in tree.Options.
	Named     []proc.Identity
	Inherited *tree.Inherited
	// Cgroup, if set, holds the tree, and is killed as a whole.
	Cgroup contain.Cgroup
	// Keeper, if set, returns the diewith that owns the tree, or nil once that is
	// gone. It gets the stop signal in the tree's place, and passes it on.
	Keeper func() *tree.Member
	// Table, if set, is the process table that the Finder reads.
	Table *tree.Table
	// Forks, if set, says when a scan may find new members.
	Forks *tree.Forks
	// Reaper says that the members are our descendants. The caller then reaps
	// them, and fires stop.Empty when no child is left.
	Reaper bool
	// System is nil for the kernel.
	System tree.System
	// Log may be nil.
	Log *eventlog.Logger
}

// Progress is how far a stop has come, in a form that another process can resume.
type Progress struct {
	State stop.State
	// Deadline is a reading of the monotonic clock.
	Deadline time.Duration
	Cause    result.Cause
}

// Driver runs one stop sequence. The caller fires what happens, and calls
// Advance when Wait has passed.
type Driver struct {
	Progress
	// Ender says what has become of the processes.
	Ender *tree.Ender

	options Options
	subject Subject

	judge   judge
	pacer   Pacer
	forks   forkPacer
	started time.Duration
	// received is the signal that a stop.PassSignal action passes on.
	received syscall.Signal
	// tableFresh says that the table has not been scanned yet.
	tableFresh bool
	empty      bool

	askedLastReaders bool
}

// New returns a Driver for a run that has not begun to stop.
func New(options Options, subject Subject) *Driver {
	subject.System = cmp.Or(subject.System, tree.Kernel())
	ender := tree.NewEnder(subject.Finder, tree.Options{
		Command: subject.Command.Info(), Named: subject.Named, Inherited: subject.Inherited, Spare: options.Spare,
		ParentsFirst: options.Policy.ParentsFirst, ReadersLast: options.Policy.ReadersLast, System: subject.System,
	})
	return &Driver{Ender: ender, options: options, subject: subject, judge: judge{reaper: subject.Reaper, contained: subject.Cgroup != ""}, started: subject.System.Now()}
}

// Resume continues a stop that a killed keeper had begun, with the same cause and deadline.
func (d *Driver) Resume(progress Progress) {
	d.Progress = progress
	if progress.State.Phase >= stop.StoppingParents {
		d.act(stop.AskRest)
	}
}

// SetGrace replaces the grace period of a stop that has yet to begin.
func (d *Driver) SetGrace(grace time.Duration) {
	d.options.Policy.Grace, d.options.Policy.SignalGrace = grace, grace
}

// Fire hands the stop sequence an event, and does what it answers.
func (d *Driver) Fire(event stop.Event, why result.Cause) {
	before := d.State.Phase
	if event == stop.Force {
		d.Ender.ForgoOnStop()
	}
	step := d.options.Policy.Next(d.State, event)
	d.State, d.empty = step.State, d.empty || event == stop.Empty
	d.act(step.Actions)
	switch wait := min(step.Wait, stop.Forever/4); {
	case step.Actions&stop.Arm != 0:
		d.Deadline = d.now() + wait
	case step.Actions&stop.Extend != 0:
		d.Deadline += wait
	}
	// The cause is whatever last moved the run towards a stop.
	if before < stop.StoppingCommand && step.State.Phase != before && why.Reason != "" {
		d.Cause = why
		if d.subject.Log != nil {
			d.subject.Log.Logf(eventlog.Verbose, "stop", why.PID, "stopping: %s", why.Text)
		}
	}
}

// NoteAsked records that a process group has had sig from someone else, so that
// the stop does not repeat it.
func (d *Driver) NoteAsked(group int, sig syscall.Signal) {
	d.refresh()
	d.Ender.NoteAsked(group, sig)
}

// FireSignal is Fire for an event that gives the command sig, or nothing if sig is 0.
func (d *Driver) FireSignal(event stop.Event, sig syscall.Signal, why result.Cause) {
	d.received = sig
	d.Fire(event, why)
}

// CheckCommand fires stop.CommandExit if the command has gone.
func (d *Driver) CheckCommand() {
	if command := d.subject.Command; !d.State.CommandExited && command.Exited() {
		pid := command.Info().PID
		d.Fire(stop.CommandExit, result.Cause{Reason: result.Command, Text: fmt.Sprintf("the command (%d) exited", pid), PID: pid})
	}
}

func (d *Driver) act(actions stop.Action) {
	// Ancestry must be read before the first death destroys it.
	if actions&stop.AskRest != 0 {
		d.refresh()
		d.tableFresh = true
		d.Ender.Begin()
	} else if d.State.Phase == stop.StoppingCommand && actions&stop.Arm != 0 {
		d.refresh()
		d.Ender.Judge()
	}
	switch {
	case actions&stop.PassSignal != 0 && d.received != 0:
		d.askCommand(d.received)
	case actions&stop.AskCommand != 0:
		d.askCommand(d.options.CommandSignal)
	case actions&stop.KillCommand != 0:
		if command := d.subject.Command.Member(); command != nil {
			_ = d.Ender.Kill(command) // a refusal shows in the scans
		}
	case actions&stop.KillAsked != 0:
		d.refresh()
		d.Ender.KillAsked()
	}
	if actions&(stop.AskRest|stop.KillAsked|stop.KillAll|stop.Extend) != 0 {
		d.pacer.restart()
	}
}

func (d *Driver) askCommand(sig syscall.Signal) {
	if d.keeper() != nil {
		return // it asks the command itself
	}
	ender := d.Ender
	if command := d.subject.Command.Member(); command != nil {
		WarnIfRefused(d.subject.Log, command, sig, ender.Ask(command, sig))
	} else if d.State.CommandExited && (d.State.Termed || !d.State.Requested) { // a background job ignores SIGINT
		ender.AskOrphansWith(sig)
	}
}

func (d *Driver) keeper() *tree.Member {
	if d.subject.Keeper == nil {
		return nil
	}
	return d.subject.Keeper()
}

// WarnIfRefused logs the error of sending sig, unless the member had exited.
func WarnIfRefused(log *eventlog.Logger, member *tree.Member, sig syscall.Signal, err error) {
	if log != nil && err != nil && !errors.Is(err, os.ErrProcessDone) {
		log.Logf(eventlog.Notice, "warning", member.PID(),
			"cannot pass %s on to %s: %v; run diewith as the same user, or with CAP_KILL", signals.Name(sig), member, err)
	}
}

// Empty reports whether the stop ended with nothing left that should have died.
func (d *Driver) Empty() bool { return d.empty }

func (d *Driver) now() time.Duration { return d.subject.System.Now() }
