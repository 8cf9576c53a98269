// Package supervise is the loop that owns a tree. It waits for deaths, signals
// and deadlines on one goroutine, and hands them to the driver as events.
package supervise

import (
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/end/drive"
	"github.com/diewith/diewith/internal/end/limit"
	"github.com/diewith/diewith/internal/end/result"
	"github.com/diewith/diewith/internal/end/stop"
	"github.com/diewith/diewith/internal/end/tree"
	"github.com/diewith/diewith/internal/end/watch"
	"github.com/diewith/diewith/internal/format/eventlog"
	"github.com/diewith/diewith/internal/format/ledger"
	"github.com/diewith/diewith/internal/run/control"
	"github.com/diewith/diewith/internal/run/launch"
	"github.com/diewith/diewith/internal/run/link"
	"github.com/diewith/diewith/internal/sys/proc"
	"github.com/diewith/diewith/internal/sys/signals"
	"github.com/diewith/diewith/subreaper"
)

// Options say how to stop the tree, and how to pass signals on.
type Options struct {
	Stop    drive.Options
	Forward Forwarding
}

// Supervised is what the loop works on.
type Supervised struct {
	Started  *launch.Started
	Upstream Upstream
	Watches  *watch.Set
	// Hangup watches WatchFd, and is nil if there is none.
	Hangup  *watch.Hangup
	WatchFd int
	// Control carries the requests of the Node and Python packages.
	Control control.Socket
	// Limiter is nil if there is no limit.
	Limiter *limit.Limiter
	// OnReap, if set, is told of each child that is reaped.
	OnReap func(tree.Change)
	Log    *eventlog.Logger
	// Record is where whoever stops the run from outside asks for another grace period.
	Record ledger.File
}

// Supervisor is the loop's state.
type Supervisor struct {
	Supervised
	forwarding    Forwarding
	driver        *drive.Driver
	reaper        bool
	commandSignal syscall.Signal
	// visitors is nil unless we are a PID 1 with a process table.
	visitors *visitors

	status result.Status
	// lastRouted is the latest signal that was meant for the command.
	lastRouted syscall.Signal
	// told is the state that the upstream was last given.
	told link.State
	// mayReap says that a child may be waiting to be reaped.
	mayReap bool
}

// New returns a Supervisor for the processes that subject finds.
func New(options Options, run Supervised, subject drive.Subject) *Supervisor {
	subject.Command, subject.Log = run.Started.Command, run.Log
	s := &Supervisor{
		Supervised: run, forwarding: options.Forward, commandSignal: options.Stop.CommandSignal,
		reaper: subject.Reaper, mayReap: true, told: link.State{Command: run.Started.Command.Info()},
	}
	if os.Getpid() == 1 && proc.Check() == nil {
		s.visitors = &visitors{descendants: subject.Finder, phase: func() stop.Phase { return s.driver.State.Phase }}
		subject.Finder = s.visitors
	}
	s.driver = drive.New(options.Stop, subject)
	s.Upstream.attach(s)
	return s
}

// Resume continues from where a killed keeper left off.
func (s *Supervisor) Resume(state link.State, why result.Cause) {
	s.status = state.Status
	if state.Progress.State.Phase == stop.Done { // --on-stop's command may be left
		state.Progress.State = stop.State{CommandExited: true, Phase: stop.StoppingAll}
	}
	s.driver.Resume(state.Progress)
	s.driver.Fire(stop.Died, why)
}

// Conclude tells the upstream that all but the last steps of the run are done.
func (s *Supervisor) Conclude() {
	s.share()
	s.told.Concluded = true
	s.Upstream.HandOver(s.told)
}

// Ender says what has become of the tree's processes.
func (s *Supervisor) Ender() *tree.Ender { return s.driver.Ender }

// The fixed places in the poll set. The watches follow.
const (
	signalsSlot = iota
	upstreamSlot
	hangupSlot
	controlSlot
	_ // the driver's, which it reads for itself
	watchesSlot
)

// Loop returns when the tree is gone, or nothing more can be done about it. The
// result's Aftermath is left for the caller to fill in.
func (s *Supervisor) Loop() result.Result {
	var (
		fds      []unix.PollFd
		arrivals []signals.Arrival
	)
	for _, sig := range s.Started.Missed {
		s.route(&link.Message{Signal: sig})
	}
	s.Upstream.read(s) // messages may have come with the plan
	for s.driver.State.Phase != stop.Done {
		s.share()
		fds = append(fds[:0], signals.PollFd(), s.Upstream.pollFd(), unix.PollFd{Fd: -1}, s.Control.PollFd(), s.driver.PollFd())
		if s.Hangup != nil {
			fds[hangupSlot] = s.Hangup.PollFd()
		}
		fds = s.Watches.AppendFds(fds)
		s.Watches.Await(fds, s.wait())

		if fds[controlSlot].Revents != 0 { // first, as a host may ask and then exit
			s.obeyHost()
		}
		if dead, found := s.Watches.Poll(fds[watchesSlot:]); found {
			s.onDeath(dead)
		}
		if fds[upstreamSlot].Revents != 0 {
			s.Upstream.read(s)
		}
		if fds[hangupSlot].Revents != 0 && s.Hangup.Happened() {
			s.Hangup = nil
			s.driver.Fire(stop.Hangup, result.Cause{
				Reason: result.Descriptor, PID: s.Started.Command.Info().PID,
				Text: fmt.Sprintf("the other end of descriptor %d was closed", s.WatchFd),
			})
		}
		arrivals = signals.Take(arrivals[:0])
		for _, arrival := range arrivals {
			s.mayReap = s.mayReap || arrival.Signal == unix.SIGCHLD
			s.Upstream.onSignal(s, arrival)
		}
		if s.mayReap || s.visitors.areAlone() {
			s.reap()
		}
		s.Limiter.Advance(s.driver)
		if s.driver.Advance() {
			s.mayReap = true // a scan may find the tree empty before SIGCHLD has been read
		}
	}
	s.Upstream.finish(s)
	if s.visitors.areAlone() && s.visitors.unasked {
		s.driver.Cause = result.Cause{} // a visitor is not the command's leak
	}
	return result.Result{
		PID: s.Started.Command.Info().PID, Cause: s.driver.Cause, Status: s.status, Empty: s.driver.Empty(), Peak: s.Limiter.Peak(),
		Forwarded: s.lastRouted != 0 && s.lastRouted == s.status.Signal(),
	}
}

func (s *Supervisor) onDeath(dead watch.Target) {
	// An adopted command is watched like any other process.
	if command := s.Started.Command; dead.PID == command.Info().PID && command.Exited() {
		s.driver.CheckCommand()
	}
	s.driver.Fire(stop.Died, dead.Cause())
}

func (s *Supervisor) wait() time.Duration {
	if s.mayReap {
		return 0
	}
	wait := min(s.driver.Wait(), s.Limiter.Wait())
	if s.visitors.areAlone() {
		return min(wait, visitorPoll)
	}
	return wait
}

// share tells the front how far the stop has come, so that the front could take over. It comes after a
// scan's signals, which are more urgent.
func (s *Supervisor) share() {
	if state := (link.State{Command: s.Started.Command.Info(), Status: s.status, Progress: s.driver.Progress}); state != s.told {
		s.told = state
		s.Upstream.HandOver(state)
	}
}

// reap collects children. It returns now and then, so that a stream of orphans
// cannot keep a signal or a deadline waiting.
func (s *Supervisor) reap() {
	const batch = 4096
	for range batch {
		change, err := tree.Reap()
		if change.PID == 0 {
			s.mayReap = false
			if errors.Is(err, subreaper.ErrNoChildren) && s.reaper {
				s.onNoChildren()
			}
			break
		}
		s.onChange(change)
	}
	// The command's exit is acted on after the whole batch, as a tree that is empty by then needs no
	// stop.
	s.driver.CheckCommand()
}

func (s *Supervisor) onChange(change tree.Change) {
	isCommand := change.Child == s.Started.Command
	if !change.Exited() {
		if isCommand {
			s.onSuspension(change.StopSignal())
		}
		return
	}
	s.driver.Reaped(change.PID)
	if s.OnReap != nil {
		s.OnReap(change)
	}
	if isCommand {
		s.status = change.Child.Status()
		s.Log.Logf(eventlog.Verbose, "command-exit", change.PID, "the command (%d) exited with status %d", change.PID, s.status.Code())
	}
}

// onSuspension takes the signal that has stopped the command, or 0 if the command has been continued.
func (s *Supervisor) onSuspension(sig syscall.Signal) {
	mirror := s.Started.Stopped(sig)
	if mirror && s.driver.State.Phase < stop.StoppingCommand {
		s.Upstream.mirror(sig)
	}
}
