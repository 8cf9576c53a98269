//go:build linux || darwin || freebsd || openbsd || netbsd

package simulator

import (
	"syscall"
	"testing"
	"time"

	"github.com/diewith/diewith/internal/end/drive"
	"github.com/diewith/diewith/internal/end/result"
	"github.com/diewith/diewith/internal/end/stop"
	"github.com/diewith/diewith/internal/sys/proc"
)

const (
	second = time.Second
	grace  = 4 * second
	half   = grace / 2
	drain  = stop.DrainTime
	// never is the time of a signal that must not come.
	never = -second
	// aScanLate is how long after its time a signal may come.
	aScanLate = 120 * time.Millisecond
)

// role is one process of a scripted tree, with the signals that it must get. Times count
// from the first event.
type role struct {
	// parent is an earlier role's index. The first role is the command.
	parent  int
	manner  manner
	cleanUp time.Duration
	// fed puts a pipe between the role before it and this one.
	fed, finishes, busy, starting bool

	asked, killed time.Duration
}

// timeline is a tree, a policy, and the events that come a second apart.
type timeline struct {
	policy stop.Policy
	events []stop.Event
	roles  []role
}

func policy(order stop.Order, adjust ...func(*stop.Policy)) stop.Policy {
	p := stop.NewPolicy(grace, order)
	for _, change := range adjust {
		change(&p)
	}
	return p
}

func deepHandlers() []role {
	roles := []role{{manner: handles, cleanUp: time.Hour, killed: grace}}
	for parent := range 15 {
		roles = append(roles, role{parent: parent, manner: handles, cleanUp: time.Hour, asked: half, killed: grace})
	}
	return roles
}

var (
	died, term = []stop.Event{stop.Died}, []stop.Event{stop.Term}
	usual      = policy(stop.ParentsFirst)
	stubborn   = role{manner: ignores, killed: grace}
)

var timelines = map[string]timeline{
	"a child waits for a parent that cleans up": {usual, died, []role{
		{manner: handles, cleanUp: second, killed: never}, {asked: second, killed: never},
	}},
	"a child waits for half of the grace period at most": {usual, died, []role{
		{manner: handles, cleanUp: 3 * second, killed: never}, {asked: half, killed: never},
	}},
	"nobody waits for a parent that ignores the signal": {usual, died, []role{stubborn, {killed: never}}},
	"a deep tree of handlers shares one grace period":   {usual, term, deepHandlers()},
	"order all waits for no parent": {policy(stop.All), term, []role{
		{manner: handles, cleanUp: second, killed: never}, {killed: never},
	}},
	"main-first gives the command and the rest a grace period each": {policy(stop.MainFirst), term, []role{
		{manner: handles, cleanUp: time.Hour, killed: grace}, {manner: ignores, asked: grace, killed: 2 * grace},
	}},
	"a grace period of none has no deadline": {stop.NewPolicy(stop.Forever, ""), term, []role{{manner: handles, cleanUp: time.Minute, killed: never}}},
	"PID 1 leaves the deadline to its runtime": {policy(stop.MainFirst, func(p *stop.Policy) { p.SignalGrace = stop.Forever }), term, []role{
		{manner: handles, cleanUp: time.Minute, killed: never}, {manner: handles, cleanUp: time.Minute, asked: time.Minute, killed: never},
	}},
	"a delay comes before the grace period": {policy("", func(p *stop.Policy) { p.Delay = 5 * second }), term, []role{
		{manner: ignores, asked: 5 * second, killed: 5*second + grace},
	}},
	"a closed descriptor gives a grace period to exit unaided": {usual, []stop.Event{stop.Hangup}, []role{{manner: ignores, asked: grace, killed: 2 * grace}}},
	"the launcher's death after SIGTERM cuts nothing short":    {usual, []stop.Event{stop.Term, stop.Died}, []role{stubborn}},
	"SIGKILL after SIGTERM ends only what has been asked": {usual, []stop.Event{stop.Term, stop.FrontKilled}, []role{
		{manner: handles, cleanUp: time.Hour, killed: second}, {manner: ignores, asked: second, killed: grace},
	}},
	"a filter finishes though its writer needs SIGKILL": {usual, term, []role{
		stubborn, {fed: true, finishes: true, cleanUp: drain / 3, asked: never, killed: never},
	}},
	"a filter finishes though it settles just after its descriptors are read": {usual, term, []role{
		{killed: never}, {fed: true, starting: true, finishes: true, cleanUp: second, asked: never, killed: never},
	}},
	"a filter that stays is asked once it has been idle": {usual, term, []role{
		{killed: never}, {fed: true, asked: half + 250*time.Millisecond, killed: never},
	}},
	"a busy filter is asked at the deadline, and has the draining time": {usual, term, []role{
		{killed: never}, {fed: true, busy: true, manner: ignores, asked: grace, killed: grace + drain},
	}},
	"the last of a chain of filters is asked before SIGKILL": {usual, term, []role{
		stubborn, {fed: true, asked: grace + 250*time.Millisecond, killed: never}, {fed: true, asked: grace + drain, killed: never},
		{fed: true, manner: ignores, asked: grace + drain, killed: grace + 2*drain},
	}},
}

func TestEachSignalComesOnceAndOnTime(t *testing.T) {
	for name, line := range timelines {
		t.Run(name, func(t *testing.T) { forSchedules(t, 2000, line.play) })
	}
}

func (line timeline) play(w *world) {
	k := w.startRun(drive.Options{Policy: line.policy, Signal: syscall.SIGTERM, CommandSignal: syscall.SIGTERM})
	for i, r := range line.roles {
		if i > 0 {
			w.fork(w.everMembers[r.parent])
		}
		p := w.everMembers[i]
		p.manner, p.cleanUp, p.finishes, p.busy, p.starting = r.manner, r.cleanUp, r.finishes, r.busy, r.starting
		if r.fed {
			id := proc.PipeID{Inode: uint64(i)}
			p.feeder = w.everMembers[i-1]
			p.pipes = append(p.pipes, proc.Pipe{FD: syscall.Stdin, ID: id, Reads: true})
			p.feeder.pipes = append(p.feeder.pipes, proc.Pipe{FD: syscall.Stdout, ID: id, Writes: true})
		}
	}
	began := w.now + second/10
	for i, event := range line.events {
		k.runUntil(began + time.Duration(i)*second)
		k.driver.FireSignal(event, syscall.SIGTERM, result.Cause{})
	}
	k.runUntil(began + 5*time.Minute)
	for i, r := range line.roles {
		p := w.everMembers[i]
		onTime := func(at, want time.Duration) bool {
			return want == never && at == 0 || want != never && at >= began+want && at <= began+want+aScanLate
		}
		if !p.Zombie || p.terms > 1 || !onTime(p.askedAt, r.asked) || !onTime(p.killedAt, r.killed) {
			w.fault("role %d got %d SIGTERMs, the first after %v, and SIGKILL after %v; want %v and %v",
				i, p.terms, max(p.askedAt-began, never), max(p.killedAt-began, never), r.asked, r.killed)
		}
	}
}

func (k *keeper) runUntil(end time.Duration) {
	for !k.done() && k.now < end {
		k.step(end - k.now)
	}
}
