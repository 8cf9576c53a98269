package supervise

import (
	"fmt"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/end/result"
	"github.com/diewith/diewith/internal/end/stop"
	"github.com/diewith/diewith/internal/end/tree"
	"github.com/diewith/diewith/internal/run/link"
	"github.com/diewith/diewith/internal/sys/proc"
	"github.com/diewith/diewith/internal/sys/signals"
	"github.com/diewith/diewith/internal/sys/terminal"
)

// Upstream is what stands between the launcher and the loop: a *Front, or Direct.
type Upstream interface {
	attach(*Supervisor)
	pollFd() unix.PollFd
	// read acts on the messages that have come.
	read(*Supervisor)
	// onSignal acts on a signal that was sent to this very process.
	onSignal(*Supervisor, signals.Arrival)
	// HandOver tells it what it would need to take our place.
	HandOver(link.State)
	// mirror shows the launcher that sig stopped the command, or if 0, that it runs.
	mirror(sig syscall.Signal)
	finish(*Supervisor)
}

// Direct is the upstream of a process that the launcher knows itself: PID 1, a
// front that has taken over, or the library's adopter.
type Direct struct{}

func (Direct) attach(*Supervisor)    {}
func (Direct) pollFd() unix.PollFd   { return unix.PollFd{Fd: -1} }
func (Direct) read(*Supervisor)      {}
func (Direct) mirror(syscall.Signal) {}
func (Direct) finish(*Supervisor)    {}

// HandOver does nothing, as nobody could take our place.
func (Direct) HandOver(link.State) {}

func (Direct) onSignal(s *Supervisor, arrival signals.Arrival) {
	if arrival.Signal != unix.SIGCHLD {
		m := link.Message{Signal: arrival.Signal, InStop: true}
		if s.Started.Front.Terminal && terminal.SentToGroup(arrival) {
			m.Audience = link.TerminalToGroup
		}
		s.route(&m)
	} else if dead, found := s.Watches.Check(); found { // it may be the parent-death signal
		s.onDeath(dead)
	}
}

// Front is the upstream of a keeper.
type Front struct {
	Link *link.Link
	PID  int
	// suspended says that the front has stopped itself, and needs our SIGCONT.
	suspended bool
}

func (f *Front) attach(s *Supervisor) {
	// The front hears the status before the reap, or our death just after that
	// would lose it.
	if command, ok := s.Started.Command.(*tree.Child); ok {
		command.BeforeReap = func(status result.Status) {
			s.status = status
			s.share()
		}
	}
}

func (f *Front) pollFd() unix.PollFd { return f.Link.PollFd() }

func (f *Front) read(s *Supervisor) {
	f.Link.Push()
	f.Link.Fill()
	for m := range link.Messages(f.Link) {
		switch m.Kind {
		case link.Signal:
			s.route(m)
		case link.HungUp:
			s.driver.Fire(stop.Hangup, result.Cause{Reason: result.Terminal, Text: "the terminal was closed", PID: f.PID})
		default:
			s.driver.Fire(stop.Died, m.Cause)
		}
	}
	if f.Link.Closed() {
		s.driver.Fire(stop.FrontKilled, result.Cause{Reason: result.Front, Text: fmt.Sprintf("diewith (%d) was killed", f.PID), PID: f.PID})
	}
}

// onSignal takes SIGTERM to a keeper for the stop of a sweep or an outer run. It ignores most other
// signals, which were meant for the command's parent, or have reached the front too.
func (f *Front) onSignal(s *Supervisor, arrival signals.Arrival) {
	switch arrival.Signal {
	case unix.SIGTERM:
		s.takeRequestedGrace()
		s.driver.Fire(stop.Died, s.signalCause(unix.SIGTERM))
	case tree.HurrySignal:
		s.driver.Fire(stop.Hurry, result.Cause{})
	case tree.OverdueSignal:
		s.driver.Fire(stop.Overdue, result.Cause{})
	}
}

// HandOver implements Upstream.
func (f *Front) HandOver(state link.State) {
	link.Send(f.Link, &link.Message{Kind: link.Handover, State: state})
}

func (f *Front) mirror(sig syscall.Signal) {
	link.SendLatest(f.Link, &link.Message{Kind: link.Suspended, Signal: sig})
	if signals.OwnHandler {
		return // the message itself wakes the front
	}
	f.suspended = f.suspended || sig != 0
	if f.suspended && sig == 0 {
		// A front that runs would pass our SIGCONT on to the command.
		if info, err := proc.Read(f.PID); err != nil || info.Stopped {
			f.wake()
		}
	}
}

func (f *Front) finish(s *Supervisor) {
	if f.suspended || s.driver.State.Abandoned {
		f.wake()
	}
}

func (f *Front) wake() {
	_ = tree.OwnParent(f.PID).Signal(unix.SIGCONT) // it fails if the front is gone
	f.suspended = false
}

// obeyHost carries out what the launcher has asked for through the control socket.
func (s *Supervisor) obeyHost() {
	cause := result.Cause{Reason: result.Signal, Text: "the launcher ended the run", PID: s.Started.Front.PID}
	for _, request := range s.Control.Requests() {
		switch {
		case request.Kill:
			s.lastRouted = unix.SIGKILL
			s.driver.Fire(stop.Force, cause)
		case request.Stop:
			s.driver.Fire(stop.Died, cause)
		default:
			s.lastRouted = s.forwarding.Rewrites.Apply(request.Signal)
			s.forward(s.lastRouted)
		}
	}
}
