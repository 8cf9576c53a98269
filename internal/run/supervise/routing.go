package supervise

import (
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/end/drive"
	"github.com/diewith/diewith/internal/end/result"
	"github.com/diewith/diewith/internal/end/stop"
	"github.com/diewith/diewith/internal/end/tree"
	"github.com/diewith/diewith/internal/format/eventlog"
	"github.com/diewith/diewith/internal/run/launch"
	"github.com/diewith/diewith/internal/run/link"
	"github.com/diewith/diewith/internal/sys/proc"
	"github.com/diewith/diewith/internal/sys/signals"
)

// Forwarding says how signals reach the command.
type Forwarding struct {
	// Group sends them to the command's process group.
	Group    bool
	Rewrites signals.Rewrites
	// Passed lists signals that are only forwarded, and begin no stop.
	Passed []syscall.Signal
	// Force, if not 0, is not forwarded but ends the grace period.
	Force syscall.Signal
}

// route handles a signal that was meant for the command.
func (s *Supervisor) route(m *link.Message) {
	sig, to := m.Signal, s.forwarding.Rewrites.Apply(m.Signal)
	s.lastRouted = to
	s.Log.Logf(eventlog.Verbose, "signal", s.Started.Front.PID, "received %s", signals.Name(sig))
	switch {
	case sig == s.forwarding.Force:
		s.driver.Fire(stop.Force, s.signalCause(unix.SIGTERM))
	case to == 0:
	case s.beginsStop(m):
		s.stopFor(m, to)
	default:
		s.passOn(m, to)
	}
}

// passOn gives the command the signal `to`, for one that begins no stop.
func (s *Supervisor) passOn(m *link.Message, to syscall.Signal) {
	sig, toGroup, passed := m.Signal, m.Audience != link.FrontAlone, false
	if sig == to && (sig == unix.SIGCONT || signals.Suspends(sig)) {
		passed = s.Started.PassJobSignal(sig, toGroup)
	}
	switch {
	case passed:
	case toGroup && sig != unix.SIGCONT && (sig == to || m.Audience == link.TerminalToGroup):
		s.Started.FollowGroup(sig)
	default:
		s.forward(to)
	}
}

func (s *Supervisor) beginsStop(m *link.Message) bool {
	// Whoever starts a job with SIGINT ignored does not want it to end the job.
	stops := m.Signal == unix.SIGTERM || m.Signal == unix.SIGINT && !signals.WasIgnored(m.Signal)
	// Ctrl-C is the command's to act on, for as long as there is a command.
	forCommand := m.Audience == link.TreeToGroup || m.Audience == link.TerminalToGroup && !s.driver.State.CommandExited
	return stops && !forCommand && !slices.Contains(s.forwarding.Passed, m.Signal)
}

// stopFor hands the driver a signal that asks for a stop. The command is sent the signal `to`, unless
// it has had that one already.
func (s *Supervisor) stopFor(m *link.Message, to syscall.Signal) {
	state, event := s.driver.State, stop.Term
	if m.Signal == unix.SIGINT {
		event = stop.Interrupt
	}
	switch command := s.Started.Command.Member(); {
	case m.Audience == link.OutsiderToGroup && s.Started.Placement == launch.SharedGroup && to == m.Signal:
		s.driver.NoteAsked(s.Started.FrontGroup, to)
		if command == nil || command.Info().PGID == s.Started.FrontGroup {
			to = 0
		}
	// One kill can both end the launcher and reach us. If we saw the death first,
	// the command has had its SIGTERM.
	case !m.InStop && state.Phase >= stop.StoppingCommand && !state.Requested && !state.Termed && to == s.commandSignal:
		to = 0
	}
	s.takeRequestedGrace()
	s.driver.FireSignal(event, to, s.signalCause(m.Signal))
}

// takeRequestedGrace obeys the --grace of a diewith stop or sweep, unless the stop has begun.
func (s *Supervisor) takeRequestedGrace() {
	if s.driver.State.Phase >= stop.StoppingCommand {
		return
	}
	if grace := s.Record.StopGrace(); grace != nil {
		s.driver.SetGrace(*grace)
	}
}

func (s *Supervisor) signalCause(sig syscall.Signal) result.Cause {
	return result.Cause{Reason: result.Signal, Text: "diewith got " + signals.Name(sig), PID: s.Started.Front.PID}
}

func (s *Supervisor) forward(sig syscall.Signal) {
	deliver := func(member *tree.Member) { drive.WarnIfRefused(s.Log, member, sig, member.Signal(sig)) }
	deliverIf := func(wanted func(*tree.Member) bool) {
		s.driver.Each(func(member *tree.Member) {
			if wanted(member) {
				deliver(member)
			}
		})
	}
	reachedGroup := false
	if s.forwarding.Group {
		reachedGroup = s.Started.Command.SignalGroup(sig)
	}
	switch command := s.Started.Command.Member(); {
	case reachedGroup:
	case command == nil:
		// Under --wait-all, what the command left behind has taken its place.
		deliverIf(func(member *tree.Member) bool { return member.Parent == nil })
	case s.forwarding.Group && s.Started.Placement == launch.SharedGroup && proc.Check() == nil:
		// The group is the launcher's too, so only its members in the tree get it.
		deliverIf(func(member *tree.Member) bool { return member.Info().PGID == s.Started.Command.Info().PGID })
	default:
		deliver(command)
	}
}
