package front

import (
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/link"
	"github.com/diewith/diewith/internal/signals"
	"github.com/diewith/diewith/internal/stop"
	"github.com/diewith/diewith/internal/terminal"
	"github.com/diewith/diewith/internal/tree"
	"github.com/diewith/diewith/internal/watch"
)

// relay passes signals down and the command's state up, until the keeper has
// exited.
func (f *front) relay() {
	var (
		fds      []unix.PollFd
		arrivals []signals.Arrival
	)
	f.report(f.watches.Check())
	for !f.keeper.Status().Known {
		fds = f.watches.AppendFds(append(fds[:0], signals.PollFd(), f.link.PollFd()))
		f.watches.Await(fds, stop.Forever)
		f.report(f.watches.Poll(fds[2:]))
		var suspend syscall.Signal
		if fds[1].Revents != 0 {
			f.link.Fill()
			suspend = f.readMessages()
		}
		if f.outcome != nil {
			f.keeper.Wait()
			return
		}
		arrivals = signals.Take(arrivals[:0])
		if continued := f.relaySignals(arrivals); suspend != 0 && !continued && !f.keeper.Status().Known {
			// A shell waits on us, so we stop in order that it sees the job stop.
			signals.Suspend(suspend, int(f.link.PollFd().Fd))
		}
	}
	// The keeper's last messages may be unread.
	for f.link.NeverBlock(); f.link.Fill(); {
		f.readMessages()
	}
}

func (f *front) relaySignals(arrivals []signals.Arrival) (continued bool) {
	for _, arrival := range arrivals {
		if arrival.Signal == unix.SIGCHLD {
			f.report(f.watches.Check()) // it may be the parent-death signal
			f.reap()
			continue
		}
		if arrival.Signal == unix.SIGCONT {
			if arrival.Origin == signals.FromKernel {
				continue // Suspend's own alarm, or one for our whole group
			}
			continued = true
		}
		link.Send(f.link, &link.Message{Kind: link.Signal, Signal: arrival.Signal, ToGroup: terminal.SentToGroup(arrival)})
	}
	return continued
}

func (f *front) report(dead watch.Target, found bool) {
	if found {
		link.Send(f.link, &link.Message{Kind: link.Died, Cause: dead.Cause()})
	}
}

// readMessages returns the signal that the command now stands stopped by, or 0.
func (f *front) readMessages() (suspend syscall.Signal) {
	for m := range link.Messages(f.link) {
		suspend = 0
		switch m.Kind {
		case link.Handover:
			if f.state.Command.PID == 0 {
				f.recordContainedSpawn()
			}
			f.state = m.State
		case link.Suspended:
			suspend = m.Signal
		case link.Finished:
			f.outcome = &m.Result
		default:
		}
	}
	return suspend
}

// reap collects inherited children, and stops at the keeper: after that comes
// the command, whose status is for the takeover.
func (f *front) reap() {
	for !f.keeper.Status().Known {
		change, _ := tree.Reap()
		if change.PID == 0 {
			return
		}
		if change.Child == f.keeper && change.StopSignal() != 0 {
			_ = f.keeper.Member().Signal(unix.SIGCONT) // a stopped keeper guards nothing
		}
	}
}
