package engine

import (
	"errors"
	"fmt"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/eventlog"
	"github.com/diewith/diewith/internal/proc"
	"github.com/diewith/diewith/internal/signals"
	"github.com/diewith/diewith/internal/spawn"
	"github.com/diewith/diewith/internal/stop"
	"github.com/diewith/diewith/internal/watch"
	"github.com/diewith/diewith/subreaper"
)

// supervisor owns a tree. It turns what happens into events for the stop
// sequence, and carries out the answers, all on one goroutine.
type supervisor struct {
	plan   *plan
	config *Config
	policy stop.Policy
	log    *eventlog.Logger
	// front is nil unless we are a keeper.
	front *link
	// adopts says that our descendants are the tree, no more and no less.
	adopts bool

	watches *watch.Set
	hangup  *watch.Hangup // nil if there is none, or once it has happened
	tracing *tracing      // nil without --trace

	command   proc.Info
	startedAt time.Duration
	progress  progress
	// told is the progress that the front knows of.
	told  progress
	cause cause
	// received is the signal that a PassSignal action passes on.
	received syscall.Signal
	// expected are signals that we brought on ourselves, each dropped once.
	expected []syscall.Signal

	// mayReap says that a child may be waiting to be reaped.
	mayReap        bool
	frontSuspended bool
	tookOver       bool
	// empty says that the run ended with nothing left that should have died.
	empty bool

	ending ending
}

func newSupervisor(p *plan, log *eventlog.Logger, adopts bool) *supervisor {
	return &supervisor{
		plan: p, config: &p.Config, policy: p.Config.policy(p.Front == 1), log: log,
		adopts: adopts, watches: &watch.Set{}, mayReap: true,
	}
}

// The fixed places in the poll set. The watches follow.
const (
	signalsSlot = iota
	frontSlot
	hangupSlot
	watchesSlot
)

func (s *supervisor) run() Outcome {
	var (
		fds      []unix.PollFd
		arrivals []signals.Arrival
	)
	s.readFront() // messages may have come with the plan
	for s.progress.State.Phase != stop.Done {
		s.shareProgress()
		fds = append(fds[:0], signals.PollFd(), s.front.pollFd(), unix.PollFd{Fd: -1})
		if s.hangup != nil {
			fds[hangupSlot] = s.hangup.PollFd()
		}
		fds = s.watches.AppendFds(fds)
		s.watches.Await(fds, s.wait())

		if dead, found := s.watches.Poll(fds[watchesSlot:]); found {
			s.onDeath(deathOf(dead))
		}
		if fds[frontSlot].Revents != 0 {
			s.front.fill()
			s.readFront()
		}
		if fds[hangupSlot].Revents != 0 && s.hangup.Happened() {
			s.hangup = nil
			s.fire(stop.Hangup, cause{
				Reason: "descriptor", PID: s.command.PID,
				Text: fmt.Sprintf("the other end of descriptor %d was closed", s.config.WatchFd),
			})
		}
		arrivals = signals.Take(arrivals[:0])
		for _, arrival := range arrivals {
			s.onOwnSignal(arrival)
		}
		if s.mayReap || s.ending.resting {
			s.reap()
		}
		s.keepTime()
	}
	s.report()
	s.cleanUp()
	if !s.progress.StatusKnown {
		return Outcome{Code: spawn.ExitFailure}
	}
	return s.config.outcomeOf(s.progress.Status)
}

// wait returns the time until something is due.
func (s *supervisor) wait() time.Duration {
	if s.mayReap {
		return 0
	}
	due := s.nextPass()
	if s.progress.State.Timed {
		due = min(due, s.progress.Deadline)
	}
	if due == stop.Forever {
		return due
	}
	return due - now()
}

func (s *supervisor) keepTime() {
	if due := s.nextPass(); due != stop.Forever && due <= now() {
		s.pass()
	}
	if s.progress.State.Timed && s.progress.Deadline <= now() {
		if s.progress.State.Phase == stop.Killing {
			s.pass() // never give up on old news
		}
		if s.progress.Deadline <= now() {
			s.fire(stop.Deadline, cause{})
		}
	}
}

func (s *supervisor) readFront() {
	if s.front == nil {
		return
	}
	for {
		var m message
		switch {
		case take(s.front, &m) && m.Kind == messageSignal:
			s.route(m.Signal, m.FromTerminal)
		case m.Kind == messageDied:
			s.onDeath(m.Cause)
		case s.front.closed:
			s.onDeath(cause{Reason: "front", Text: fmt.Sprintf("diewith (%d) was killed", s.plan.Front), PID: s.plan.Front})
			return
		default:
			return
		}
	}
}

func (s *supervisor) onDeath(why cause) {
	if s.config.Init.Enabled {
		s.route(s.config.Init.ParentSignal, false)
		return
	}
	if why.PID == s.config.Adoptee.PID {
		s.onCommandExit()
		return
	}
	s.fire(stop.Died, why)
}

// shareProgress keeps the front ready to take over. It comes after the signals
// are sent, as they are what is urgent.
func (s *supervisor) shareProgress() {
	if s.progress != s.told {
		s.told = s.progress
		s.tell(&message{Kind: messageProgress, Progress: s.progress, Cause: s.cause})
	}
}

// reap collects children. It returns now and then, so that a stream of orphans
// cannot keep a signal or a deadline waiting.
func (s *supervisor) reap() {
	const batch = 4096
	for range batch {
		change, err := subreaper.Reap()
		if change.PID == 0 {
			s.mayReap = false
			if errors.Is(err, subreaper.ErrNoChildren) && s.adopts {
				s.fire(stop.Empty, cause{})
			}
			break
		}
		s.onChange(change)
	}
	// This waits for the batch, as an empty tree then needs no stop at all.
	if s.progress.StatusKnown && !s.progress.State.CommandExited {
		s.onCommandExit()
	}
}

func (s *supervisor) onChange(change subreaper.Change) {
	isCommand := change.PID == s.command.PID && !s.progress.StatusKnown
	if !exited(change.Status) {
		if isCommand {
			s.onCommandSuspended(stopSignal(change.Status))
		}
		return
	}
	s.ending.reaped(change.PID)
	s.traceReaped(change, isCommand)
	switch {
	case isCommand:
		s.progress.Status, s.progress.StatusKnown = change.Status, true
		s.log.Logf(eventlog.Verbose, "command-exit", change.PID, "the command (%d) exited with status %d", change.PID, exitCode(change.Status))
	case s.config.Init.WarnOnReap:
		s.log.Logf(eventlog.Notice, "reap", change.PID, "reaped the orphan %d", change.PID)
	}
}

func (s *supervisor) onCommandExit() {
	if s.config.Init.Enabled {
		if s.config.Init.TermOnExit && s.plan.Placement != SharedGroup && s.config.rewrite(unix.SIGTERM) != 0 {
			// The number is not reused while the group has a member.
			_ = unix.Kill(-s.command.PID, s.config.rewrite(unix.SIGTERM))
		}
		s.fire(stop.Empty, cause{})
		return
	}
	s.fire(stop.CommandExit, cause{Reason: "command", Text: fmt.Sprintf("the command (%d) exited", s.command.PID), PID: s.command.PID})
}
