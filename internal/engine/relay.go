package engine

import (
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/signals"
	"github.com/diewith/diewith/internal/stop"
	"github.com/diewith/diewith/internal/terminal"
	"github.com/diewith/diewith/subreaper"
)

// relay passes signals down and the command's state up, until the keeper has
// exited.
func (f *front) relay() {
	var (
		fds      []unix.PollFd
		arrivals []signals.Arrival
	)
	f.checkParent()
	for f.keeperStatus == nil {
		fds = f.watches.AppendFds(append(fds[:0], signals.PollFd(), f.link.pollFd()))
		f.watches.Await(fds, stop.Forever)
		if dead, found := f.watches.Poll(fds[2:]); found {
			send(f.link, &message{Kind: messageDied, Cause: deathOf(dead)})
		}
		var suspend syscall.Signal
		if fds[1].Revents != 0 {
			f.link.fill()
			suspend = f.readMessages()
		}
		if f.outcome != nil {
			f.awaitKeeper()
			return
		}
		arrivals = signals.Take(arrivals[:0])
		if continued := f.relaySignals(arrivals); suspend != 0 && !continued && f.keeperStatus == nil {
			// A shell waits on us, so we stop in order that it sees the job stop.
			signals.Suspend(suspend, f.link.fd)
		}
	}
	// The keeper's last words may be unread.
	_ = unix.SetNonblock(f.link.fd, true)
	for f.link.fill() {
		f.readMessages()
	}
}

func (f *front) relaySignals(arrivals []signals.Arrival) (continued bool) {
	for _, arrival := range arrivals {
		if arrival.Signal == unix.SIGCHLD {
			f.checkParent()
			f.reap()
			continue
		}
		if arrival.Signal == unix.SIGCONT {
			if arrival.Origin == signals.FromKernel {
				continue // Suspend's own alarm, or one for our whole group
			}
			continued = true
		}
		send(f.link, &message{Kind: messageSignal, Signal: arrival.Signal, FromTerminal: terminal.SentToGroup(arrival)})
	}
	return continued
}

func (f *front) checkParent() {
	if dead, found := f.watches.Check(); found {
		send(f.link, &message{Kind: messageDied, Cause: deathOf(dead)})
	}
}

// readMessages returns the signal that the command now stands stopped by, or 0.
func (f *front) readMessages() (suspend syscall.Signal) {
	for {
		var m message
		if !take(f.link, &m) {
			return suspend
		}
		suspend = 0
		switch m.Kind {
		case messageStarted:
			f.command = m.Command
			f.recordContainedSpawn()
		case messageProgress:
			f.progress, f.cause = m.Progress, m.Cause
		case messageSuspended:
			suspend = m.Signal
		case messageFinished:
			f.outcome = &m.Outcome
		default:
		}
	}
}

// reap collects inherited children, and stops at the keeper: after that comes
// the command, whose status is for takeOver.
func (f *front) reap() {
	for f.keeperStatus == nil {
		change, err := subreaper.Reap()
		switch {
		case err != nil || change.PID == 0:
			return
		case change.PID != f.plan.Keeper.PID:
		case exited(change.Status):
			f.keeperStatus = &change.Status
		case stopSignal(change.Status) != 0:
			_ = unix.Kill(change.PID, unix.SIGCONT) // a stopped keeper guards nothing
		}
	}
}
