package engine

import (
	"errors"
	"os"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/eventlog"
	"github.com/diewith/diewith/internal/proc"
	"github.com/diewith/diewith/internal/signals"
	"github.com/diewith/diewith/internal/stop"
	"github.com/diewith/diewith/internal/terminal"
	"github.com/diewith/diewith/internal/tree"
)

// onOwnSignal handles a signal that was sent to this very process.
func (s *supervisor) onOwnSignal(arrival signals.Arrival) {
	sig := arrival.Signal
	if i := slices.Index(s.expected, sig); i >= 0 {
		s.expected = slices.Delete(s.expected, i, i+1)
		return
	}
	switch {
	case sig == unix.SIGCHLD:
		s.mayReap = true
		if s.front == nil { // it may be the parent-death signal
			if dead, found := s.watches.Check(); found {
				s.onDeath(deathOf(dead))
			}
		}
	case s.front == nil:
		s.route(sig, !s.config.Init.Enabled && terminal.SentToGroup(arrival))
	// SIGTERM to a keeper is a sweep, or an outer run's stop. Anything else was
	// meant for the command's parent, or has reached the front too.
	case sig == unix.SIGTERM:
		s.fire(stop.Died, s.signalCause(sig))
	}
}

// route handles a signal that was meant for the command.
func (s *supervisor) route(sig syscall.Signal, fromTerminal bool) {
	to := s.config.rewrite(sig)
	s.log.Logf(eventlog.Verbose, "signal", s.plan.Front, "received %s", signals.Name(sig))
	// Whoever starts a job with SIGINT ignored does not want it to end the job.
	stops := sig == unix.SIGTERM || sig == unix.SIGINT && !signals.WasIgnored(sig)
	switch {
	case sig == s.config.ForceSignal:
		s.fire(stop.Force, s.signalCause(unix.SIGTERM))
	case to == 0:
	case s.config.Init.Enabled:
		s.forward(to)
	case fromTerminal && (!stops || !s.progress.State.CommandExited):
		s.followTerminal(sig)
	case stops:
		event := stop.Term
		if sig == unix.SIGINT {
			event = stop.Interrupt
		}
		s.received = to
		s.fire(event, s.signalCause(sig))
	case sig == to && (sig == unix.SIGCONT || signals.Suspends(sig)):
		s.passJobSignal(sig)
	default:
		s.forward(to)
	}
	if s.config.Init.SuspendSelf && signals.Suspends(sig) {
		_ = unix.Kill(os.Getpid(), unix.SIGSTOP)
	}
}

func (s *supervisor) signalCause(sig syscall.Signal) cause {
	return cause{Reason: "signal", Text: "diewith got " + signals.Name(sig), PID: s.plan.Front, Requested: true}
}

// commandIsChild reports whether the command's PID is pinned by being that of
// our unreaped child.
func (s *supervisor) commandIsChild() bool {
	return s.command.PID != 0 && !s.progress.StatusKnown && (s.adopts || !s.tookOver) && s.config.Adoptee.PID == 0
}

// commandMember returns nil if the command is gone or unknown.
func (s *supervisor) commandMember() *tree.Member {
	switch {
	case s.commandIsChild():
		return tree.Child(s.command.PID)
	case s.command.PID == 0 || s.progress.StatusKnown:
		return nil
	}
	return tree.Known(s.command.Identity)
}

func (s *supervisor) forward(sig syscall.Signal) {
	deliver := func(member *tree.Member) { s.warnIfRefused(member, sig, member.Signal(sig)) }
	command := s.commandMember()
	switch {
	case command == nil:
		// Under --wait-all, what the command left behind has taken its place.
		s.each(func(member *tree.Member) {
			if member.Parent == nil {
				deliver(member)
			}
		})
	case !s.config.Group:
		deliver(command)
	case s.commandIsChild() && unix.Kill(-command.PID, sig) == nil:
	case s.plan.Placement == SharedGroup && !s.config.Init.Enabled && proc.Check() == nil:
		// The group is the launcher's too, so only its members in the tree get it.
		group := command.Info().PGID
		s.each(func(member *tree.Member) {
			if member.Info().PGID == group {
				deliver(member)
			}
		})
	default:
		deliver(command)
	}
}

func (s *supervisor) warnIfRefused(member *tree.Member, sig syscall.Signal, err error) {
	if err != nil && !errors.Is(err, os.ErrProcessDone) {
		s.log.Logf(eventlog.Notice, "warning", member.PID,
			"cannot pass %s on to %s: %v; run diewith as the same user, or with CAP_KILL", signals.Name(sig), member, err)
	}
}
