package front

import (
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/end/stop"
	"github.com/diewith/diewith/internal/end/tree"
	"github.com/diewith/diewith/internal/end/watch"
	"github.com/diewith/diewith/internal/run/link"
	"github.com/diewith/diewith/internal/sys/signals"
	"github.com/diewith/diewith/internal/sys/terminal"
)

// relay passes signals down and the command's state up, until the keeper has
// exited.
func (f *front) relay() {
	var (
		fds      []unix.PollFd
		arrivals []signals.Arrival
	)
	f.report(f.watches.Check())
	f.reap()
	for !f.keeper.Status().Known {
		fds = f.watches.AppendFds(append(fds[:0], signals.PollFd(), f.link.PollFd()))
		f.watches.Await(fds, f.untilSuspend())
		f.report(f.watches.Poll(fds[2:]))
		inStop := f.state.Progress.State.Phase >= stop.StoppingCommand
		if fds[1].Revents != 0 {
			f.link.Fill()
			f.readMessages()
		}
		if f.outcome != nil {
			f.keeper.Wait()
			return
		}
		arrivals = signals.Take(arrivals[:0])
		f.relaySignals(arrivals, inStop)
		// Relaying is the work for which the runtime may start another thread.
		if slices.ContainsFunc(arrivals, func(a signals.Arrival) bool { return a.Signal != unix.SIGCHLD }) {
			signals.KeepOrder()
		}
		// A shell waits on us, so we stop in order that it sees the job stop.
		if f.untilSuspend() > 0 || f.keeper.Status().Known {
			continue
		}
		if stopped := signals.Suspend(f.suspend, int(f.link.PollFd().Fd)); stopped {
			f.suspend = 0
		}
	}
	// The keeper's last messages may be unread.
	for f.link.NeverBlock(); f.link.Fill(); {
		f.readMessages()
	}
}

// untilSuspend returns the time until we should stop as the command has. Stopping
// ourselves discards a SIGCONT that is arriving at that instant, so we first let
// one that closely follows its SIGTSTP come in.
func (f *front) untilSuspend() time.Duration {
	if f.suspend == 0 {
		return stop.Forever
	}
	return 10*time.Millisecond - time.Since(f.suspendedAt)
}

func (f *front) relaySignals(arrivals []signals.Arrival, inStop bool) {
	const longestBatch = 1024
	senders := map[syscall.Signal]int{}
	for i := 0; i < len(arrivals); i++ {
		arrival := arrivals[i]
		if arrival.Signal == unix.SIGCHLD {
			f.report(f.watches.Check()) // it may be the parent-death signal
			f.reap()
			continue
		}
		audience := f.audienceOf(arrival, senders)
		if len(senders) > 0 && len(arrivals) < longestBatch {
			arrivals = signals.Take(arrivals) // the witness's answer may cover these too
		}
		// A SIGCONT from the kernel is the wake-up that Suspend asked for, or went to our whole group.
		// A SIGXCPU from the kernel is about our own use of the processor. Neither is for the command.
		if arrival.Sender == signals.FromKernel && (arrival.Signal == unix.SIGCONT || arrival.Signal == unix.SIGXCPU) {
			continue
		}
		if arrival.Signal == unix.SIGCONT {
			f.suspend = 0
		}
		link.Send(f.link, &link.Message{Kind: link.Signal, Signal: arrival.Signal, Audience: audience, InStop: inStop})
		if arrival.Signal == unix.SIGHUP && f.lostTerminal() {
			link.Send(f.link, &link.Message{Kind: link.HungUp})
		}
	}
}

// lostTerminal reports whether a terminal was our launcher, and has closed. The
// program behind it, such as a tmux server, may live on.
func (f *front) lostTerminal() bool {
	front := f.plan.Launch.Front
	if !front.Terminal || front.Session != front.PID || !f.hasLauncher || signals.WasIgnored(unix.SIGHUP) {
		return false
	}
	attached, _ := terminal.Status()
	return !attached
}

func (f *front) report(dead watch.Target, found bool) {
	if found {
		link.Send(f.link, &link.Message{Kind: link.Died, Cause: dead.Cause()})
	}
}

func (f *front) readMessages() {
	for m := range link.Messages(f.link) {
		f.suspend = 0
		switch m.Kind {
		case link.Handover:
			if f.state.Command.PID == 0 {
				signals.KeepOrder()
				f.recordContainedSpawn()
			}
			f.state = m.State
		case link.Suspended:
			f.suspend, f.suspendedAt = m.Signal, time.Now()
		case link.Finished:
			f.outcome = &m.Result
		default:
		}
	}
}

// reap collects the children that we inherited. It stops once it has reaped the keeper, because the
// command is then our child, and the takeover needs its status.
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
