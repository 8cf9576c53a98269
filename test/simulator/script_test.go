//go:build linux || darwin || freebsd || openbsd || netbsd

package simulator

import (
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/diewith/diewith/internal/end/drive"
	"github.com/diewith/diewith/internal/end/result"
	"github.com/diewith/diewith/internal/end/stop"
	"github.com/diewith/diewith/internal/end/tree"
	"github.com/diewith/diewith/internal/run/plan"
	"github.com/diewith/diewith/internal/sys/kernel"
	"github.com/diewith/diewith/internal/sys/proc"
)

const (
	second = time.Second
	grace  = stop.DefaultGrace
	half   = grace / 2
	drain  = stop.DrainTime
	// idleTime is how long a filter must have had no writer before it is asked.
	idleTime = 250 * time.Millisecond
	// never is the time of a signal that must not come.
	never = -second
	// aScanLate is how long after its time a signal may come.
	aScanLate = 120 * time.Millisecond
)

// role is one process of a scripted tree, with the signals that it must get. Times count
// from the first event.
type role struct {
	// parent is an earlier role's index. The first role is the command.
	parent               int
	ownGroup, ownSession bool
	// nestedKeeper gives it the name of a keeper.
	nestedKeeper bool
	// fed puts a pipe between the role before it and this one, besides any other pipes.
	fed   bool
	pipes []proc.Pipe
	// These are as in process.
	manner                                   manner
	cleanUp                                  time.Duration
	finishes, busy, wakesForTimers, starting bool
	forbidden, unkillable                    bool
	// dumpsFor is how long it goes on writing a core file, or 0.
	dumpsFor time.Duration

	asked, killed time.Duration
	// hurried is when a nested keeper is told to hurry.
	hurried time.Duration
	// stays says that it outlives the stop.
	stays bool
}

// timeline is a run, a tree, and the events that come a second apart.
type timeline struct {
	// flags changes the default request. It may be nil.
	flags  func(*plan.Request)
	asPID1 bool
	events []event
	roles  []role
	// cause, if set, is the reason that the stop must give, and over the time by which it must be over.
	cause result.Reason
	over  time.Duration
	// left, if set, is a part of what the stop must say of its survivors.
	left string
}

// scripted is a timeline that is being played.
type scripted struct {
	*keeper
	request plan.Request
}

type event func(*scripted)

func fire(e stop.Event, sig syscall.Signal, reason result.Reason) event {
	return func(s *scripted) { s.driver.FireSignal(e, sig, result.Cause{Reason: reason}) }
}

var (
	launcherDies     = fire(stop.Died, 0, result.Launcher)
	terminated       = fire(stop.Term, syscall.SIGTERM, result.Signal)
	interrupted      = fire(stop.Interrupt, syscall.SIGINT, result.Signal)
	frontKilled      = fire(stop.FrontKilled, 0, result.Front)
	descriptorCloses = fire(stop.Hangup, 0, result.Descriptor)
	hurried          = fire(stop.Hurry, 0, "")
)

func commandExits(s *scripted) { s.exit(s.process) }
func keeperKilled(s *scripted) { s.killKeeper() }

// stoppedWithGrace is diewith stop --grace.
func stoppedWithGrace(grace time.Duration) event {
	return func(s *scripted) {
		s.driver.SetGrace(grace)
		terminated(s)
	}
}

// suspendedForGrace lets a grace period pass in which nothing runs, diewith included.
func suspendedForGrace(s *scripted) { s.now += grace }

// swept kills both of diewith's processes, and then ends the run by what its record says.
func swept(s *scripted) {
	s.hasSubreaper, s.stopper = false, s.initial
	s.exit(s.front)
	s.exit(s.world.keeper)
	s.options = plan.RecordedStop(s.request.Record(tree.WithRun(nil, runID)))
	s.supervise()
	s.driver.Stop()
}

// jobStopped ends the job of the second role alone, as diewith stop does.
func jobStopped(s *scripted) {
	root := s.everMembers[1].Info
	s.driver = drive.ForJob(s.options, tree.NewSubset(s.world, s.subject.Finder, []proc.Info{root}), s.subject.Table, root)
	s.driver.Stop()
}

func playAll(t *testing.T, timelines map[string]timeline) {
	t.Helper()
	for name, line := range timelines {
		t.Run(name, func(t *testing.T) {
			if kernel.System != "linux" && slices.ContainsFunc(line.roles, func(r role) bool { return r.nestedKeeper }) {
				t.Skip("here a keeper is known by its arguments, which a made-up process lacks")
			}
			forSchedules(t, 2000, line.play)
		})
	}
}

func (line timeline) play(w *world) {
	s := &scripted{request: plan.NewRequest()}
	s.request.Args = []string{"/scripted"}
	if line.flags != nil {
		line.flags(&s.request)
	}
	// The run goes on for a moment before its first event. A timeout counts from then too.
	const lead = second / 5
	began, options := w.now+lead, s.request.StopOptions(line.asPID1)
	if options.Timeout != 0 {
		options.Timeout += lead
	}
	s.keeper = w.startRun(options)
	for i, r := range line.roles {
		r.cast(w, i, began)
	}
	for i, happen := range line.events {
		s.runUntil(began + time.Duration(i)*second)
		happen(s)
	}
	s.runUntil(began + 2*time.Hour)
	line.checkSignals(s, began)
	line.checkReport(s, began)
}

// cast starts the process that plays the role with an index.
func (r role) cast(w *world, index int, began time.Duration) {
	if index > 0 {
		w.fork(w.everMembers[r.parent])
	}
	p := w.everMembers[index]
	p.manner, p.cleanUp, p.pipes = r.manner, r.cleanUp, slices.Clone(r.pipes)
	p.finishes, p.busy, p.wakesForTimers, p.starting = r.finishes, r.busy, r.wakesForTimers, r.starting
	p.forbidden, p.unkillable = r.forbidden, r.unkillable
	switch {
	case r.ownSession:
		w.detach(p)
	case r.ownGroup:
		p.PGID = p.PID
	}
	if r.nestedKeeper {
		p.Name = tree.KeeperName
	}
	if r.dumpsFor != 0 {
		p.dumping, p.exitAt = true, began+r.dumpsFor
	}
	if r.fed {
		p.feeder = w.everMembers[index-1]
		p.pipes = append(p.pipes, reads(syscall.Stdin, 100+index))
		p.feeder.pipes = append(p.feeder.pipes, writes(syscall.Stdout, 100+index))
	}
}

func reads(fd, pipe int) proc.Pipe {
	return proc.Pipe{FD: fd, ID: proc.PipeID{Inode: uint64(pipe)}, Reads: true}
}

func writes(fd, pipe int) proc.Pipe {
	return proc.Pipe{FD: fd, ID: proc.PipeID{Inode: uint64(pipe)}, Writes: true}
}

func (line timeline) checkSignals(s *scripted, began time.Duration) {
	onTime := func(at, want time.Duration) bool {
		return want == never && at == 0 || want != never && at >= began+want && at <= began+want+aScanLate
	}
	mostTerms := 1
	if s.stopper == s.front { // it does not know whom the keeper had asked
		mostTerms = 2
	}
	for i, r := range line.roles {
		p := s.everMembers[i]
		if p.Zombie == r.stays || p.terms > mostTerms || !onTime(p.askedAt, r.asked) || !onTime(p.killedAt, r.killed) {
			s.fault("role %d (gone: %t) got %d SIGTERMs, the first after %v, and SIGKILL after %v; want %v and %v",
				i, p.Zombie, p.terms, max(p.askedAt-began, never), max(p.killedAt-began, never), r.asked, r.killed)
		}
		if r.nestedKeeper && !onTime(p.hurriedAt, r.hurried) {
			s.fault("role %d was hurried after %v; want %v", i, max(p.hurriedAt-began, never), r.hurried)
		}
	}
}

func (line timeline) checkReport(s *scripted, began time.Duration) {
	if !s.done() || line.over != 0 && s.now > began+line.over+aScanLate {
		s.fault("after %v, the stop is over: %t", s.now-began, s.done())
	}
	if reason := s.driver.Cause.Reason; line.cause != "" && reason != line.cause {
		s.fault("the cause is %q", reason)
	}
	left, killed := s.driver.Ender.Survivors(), s.driver.Ender.Aftermath().Killed
	if s.driver.Empty() != (line.left == "") || !strings.Contains(left.String(), line.left) {
		s.fault("it says that it left %q", left.String())
	}
	for i, r := range line.roles {
		if named := slices.Contains(killed.First, s.everMembers[i].Describe()); named != (r.killed != never) && killed.HasRoom() {
			s.fault("role %d is named as killed: %t", i, named)
		}
	}
}

func (k *keeper) runUntil(end time.Duration) {
	for !k.done() && k.now < end {
		k.step(end - k.now)
	}
}
