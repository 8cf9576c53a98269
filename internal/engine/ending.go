package engine

import (
	"os"
	"syscall"
	"time"

	"github.com/diewith/diewith/internal/eventlog"
	"github.com/diewith/diewith/internal/proc"
	"github.com/diewith/diewith/internal/signals"
	"github.com/diewith/diewith/internal/stop"
	"github.com/diewith/diewith/internal/tree"
)

// ending is what it takes to find and signal the tree. A run whose command
// leaves nothing behind, under a subreaper, never sets it up.
type ending struct {
	ender *tree.Ender
	judge tree.Judge
	// snapshot and tracked are nil under a subreaper.
	snapshot *tree.Snapshot
	tracked  *tree.Tracked
	// fresh says that the snapshot has not been walked yet.
	fresh  bool
	pacer  tree.Pacer
	census tree.Census
	// resting says that SIGCHLD is off until the next pass.
	resting bool
}

func (e *ending) reaped(pid int) {
	if e.ender != nil {
		e.ender.Reaped(pid)
		e.pacer.Hurry()
	}
}

func (s *supervisor) ender() *tree.Ender {
	e := &s.ending
	if e.ender != nil {
		return e.ender
	}
	var finder tree.Finder
	switch {
	case s.adopts:
		finder = tree.Descendants(s.plan.Session)
	case proc.Check() == nil:
		e.snapshot = tree.NewSnapshot(s.plan.Keeper.Birth)
		e.tracked = tree.Track(tree.Evidence{
			Run: s.plan.Run, Keeper: s.plan.Keeper, Command: s.command.Identity,
			OwnSession: s.plan.Placement == OwnSession && s.command.PID != 0,
			User:       os.Getuid(), Terminal: s.plan.Terminal,
		}, e.snapshot)
		e.tracked.SessionHeld = true
		finder = e.tracked
	case s.plan.Placement == OwnSession:
		finder = tree.Group(s.command.PID)
	default:
		finder = tree.Only(s.commandMember)
	}
	e.judge = tree.Judge{Reaper: s.adopts, Contained: s.plan.Cgroup != ""}
	e.ender = tree.NewEnder(finder, s.config.Spare, s.command)
	e.ender.Patience = min(s.config.Grace/10, 100*time.Millisecond)
	return e.ender
}

// refresh reads the process table, where that is how the tree is found.
func (s *supervisor) refresh() *tree.Ender {
	ender := s.ender()
	if e := &s.ending; e.snapshot != nil && !e.fresh {
		_ = e.snapshot.Refresh() // walks then say that they were not calm
	}
	s.ending.fresh = false
	return ender
}

func (s *supervisor) each(visit func(*tree.Member)) { s.refresh().Each(visit) }

// fire hands the stop sequence an event, and does what it says.
func (s *supervisor) fire(event stop.Event, why cause) {
	before := s.progress.State.Phase
	step := s.policy.Next(s.progress.State, event)
	s.progress.State = step.State
	s.empty = s.empty || event == stop.Empty
	// The cause is whatever last moved the run towards a stop.
	moved := before < stop.StoppingCommand && step.State.Phase != before && why.Reason != ""
	if moved {
		s.cause = why
	}
	s.act(step.Actions)
	if step.Actions&stop.Arm != 0 && step.State.Timed {
		s.progress.Deadline = now() + min(step.Wait, stop.Forever/2)
	}
	if moved {
		s.log.Logf(eventlog.Verbose, "stop", why.PID, "stopping: %s", why.Text)
	}
}

func (s *supervisor) act(actions stop.Action) {
	if actions&stop.AskRest != 0 {
		// Ancestry must be read before the first death destroys it.
		ender := s.refresh()
		ender.Begin(proc.Now())
		s.ending.fresh = true
	}
	if command := s.commandMember(); command != nil {
		switch {
		case actions&stop.PassSignal != 0:
			s.ask(command, s.received)
		case actions&stop.AskCommand != 0:
			s.ask(command, s.stopSignalForCommand())
		case actions&stop.KillCommand != 0:
			_ = s.ender().Kill(command) // a refusal shows in the passes
		}
	}
	if actions&(stop.AskRest|stop.KillAll) != 0 {
		s.ending.pacer.Restart()
	}
}

func (s *supervisor) ask(command *tree.Member, sig syscall.Signal) {
	s.warnIfRefused(command, sig, s.ender().Ask(command, sig))
}

// stopSignalForCommand applies --rewrite, since a server that wants SIGQUIT for
// SIGTERM wants it whoever asks. A rule that drops is only for forwarding.
func (s *supervisor) stopSignalForCommand() syscall.Signal {
	if sig := s.config.rewrite(s.config.StopSignal); sig != 0 {
		return sig
	}
	return s.config.StopSignal
}

// resume picks up where a killed keeper left off. Its deadline stands.
func (s *supervisor) resume(why cause) {
	s.tookOver = true
	if s.progress.State.Phase >= stop.StoppingAll {
		s.act(stop.AskRest)
	}
	s.fire(stop.Died, why)
}

// nextPass returns when the tree must next be looked at.
func (s *supervisor) nextPass() time.Duration {
	state := s.progress.State
	switch {
	case state.Phase == stop.Done || s.config.Init.Enabled:
		return stop.Forever
	case state.Phase >= stop.StoppingAll, s.mustCount():
		return s.ending.pacer.Due()
	case !s.adopts:
		return s.ending.pacer.IdleDue(s.startedAt)
	}
	return stop.Forever
}

// mustCount reports whether only a pass can tell us what we are waiting for:
// that all are gone under --wait-all, or that another's child has exited.
func (s *supervisor) mustCount() bool {
	if s.progress.State.CommandExited {
		return !s.adopts || s.config.Spare.Any()
	}
	return !s.commandIsChild() && s.progress.State.Phase == stop.StoppingCommand
}

// pass looks at the tree once, and signals it as the phase demands.
func (s *supervisor) pass() {
	e := &s.ending
	began := now()
	ender := s.refresh()
	// Being woken for each of a thousand deaths slows them all by a third. So
	// SIGCHLD is off during a pass, and for as long as a crowd is dying.
	signals.MuteChildren(true)
	switch s.progress.State.Phase {
	case stop.StoppingAll:
		e.census = ender.AskAll(s.config.StopSignal)
	case stop.Killing:
		e.census = s.killAll(ender)
	default:
		e.census = ender.Each(func(*tree.Member) {})
	}
	event, found := e.judge.Verdict(e.census)
	e.pacer.Passed(began, now(), e.census, e.judge.Unsure())
	if e.resting = s.progress.State.Phase >= stop.StoppingAll && e.pacer.Rest(e.census, ender.Patience); !e.resting {
		signals.MuteChildren(false)
		s.mayReap = true
	}
	if !s.progress.State.CommandExited && !s.commandIsChild() && (s.command.PID == 0 || s.command.Gone()) {
		s.onCommandExit()
	}
	// A child that is dead but unreaped still owes us its status.
	if found && (event != stop.Empty || !s.commandIsChild()) {
		s.fire(event, cause{})
	}
}

func (s *supervisor) killAll(ender *tree.Ender) tree.Census {
	if s.plan.Cgroup != "" {
		// The walk is then only for any that left the cgroup.
		ender.KillWith(s.plan.Cgroup.Processes(), s.plan.Cgroup.Kill)
	}
	return ender.KillAll()
}
