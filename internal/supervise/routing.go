package supervise

import (
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/drive"
	"github.com/diewith/diewith/internal/eventlog"
	"github.com/diewith/diewith/internal/launch"
	"github.com/diewith/diewith/internal/proc"
	"github.com/diewith/diewith/internal/result"
	"github.com/diewith/diewith/internal/signals"
	"github.com/diewith/diewith/internal/stop"
	"github.com/diewith/diewith/internal/tree"
)

// Forwarding says how signals reach the command.
type Forwarding struct {
	// Group sends them to the command's process group.
	Group    bool
	Rewrites signals.Rewrites
	// Force, if not 0, is not forwarded but ends the grace period.
	Force syscall.Signal
}

// route handles a signal that was meant for the command.
func (s *Supervisor) route(sig syscall.Signal, toGroup bool) {
	to := s.forwarding.Rewrites.Apply(sig)
	s.Log.Logf(eventlog.Verbose, "signal", s.Job.Origin.PID, "received %s", signals.Name(sig))
	// Whoever starts a job with SIGINT ignored does not want it to end the job.
	stops := sig == unix.SIGTERM || sig == unix.SIGINT && !signals.WasIgnored(sig)
	switch {
	case sig == s.forwarding.Force:
		s.driver.Fire(stop.Force, s.signalCause(unix.SIGTERM))
	case to == 0:
	case toGroup && (!stops || !s.driver.State.CommandExited):
		s.Job.FollowGroup(sig)
	case stops && sig == unix.SIGINT:
		s.driver.FireSignal(stop.Interrupt, to, s.signalCause(sig))
	case stops:
		s.driver.FireSignal(stop.Term, to, s.signalCause(sig))
	case sig == to && (sig == unix.SIGCONT || signals.Suspends(sig)) && s.Job.PassJobSignal(sig):
	default:
		s.forward(to)
	}
}

func (s *Supervisor) signalCause(sig syscall.Signal) result.Cause {
	return result.Cause{Reason: result.Signal, Text: "diewith got " + signals.Name(sig), PID: s.Job.Origin.PID}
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
	switch command := s.Job.Command.Member(); {
	case command == nil:
		// Under --wait-all, what the command left behind has taken its place.
		deliverIf(func(member *tree.Member) bool { return member.Parent == nil })
	case !s.forwarding.Group:
		deliver(command)
	case s.Job.Command.SignalGroup(sig):
	case s.Job.Placement == launch.SharedGroup && proc.Check() == nil:
		// The group is the launcher's too, so only its members in the tree get it.
		deliverIf(func(member *tree.Member) bool { return member.Info().PGID == s.Job.Command.Info().PGID })
	default:
		deliver(command)
	}
}
