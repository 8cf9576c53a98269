//go:build linux || darwin || freebsd || openbsd || netbsd

package simulator

import (
	"testing"
	"time"

	"github.com/diewith/diewith/internal/end/result"
	"github.com/diewith/diewith/internal/end/stop"
	"github.com/diewith/diewith/internal/run/plan"
	"github.com/diewith/diewith/internal/sys/proc"
)

var (
	died, term = []event{launcherDies}, []event{terminated}
	// obedient dies of a SIGTERM that comes at once, and stubborn ignores it.
	obedient, stubborn = role{killed: never}, role{manner: ignores, killed: grace}
	untouched          = role{asked: never, killed: never, stays: true}
)

func withGrace(grace time.Duration) func(*plan.Request) {
	return func(r *plan.Request) { r.Grace, r.GraceGiven = grace, true }
}

func withOrder(order stop.Order) func(*plan.Request) {
	return func(r *plan.Request) { r.Order = order }
}

func deepHandlers() []role {
	roles := []role{{manner: handles, cleanUp: time.Hour, killed: grace}}
	for parent := range 15 {
		roles = append(roles, role{parent: parent, manner: handles, cleanUp: time.Hour, asked: half, killed: grace})
	}
	return roles
}

func TestWhoIsAskedFirst(t *testing.T) {
	playAll(t, map[string]timeline{
		"a child waits for a parent that cleans up": {events: died, roles: []role{
			{manner: handles, cleanUp: second, killed: never}, {asked: second, killed: never},
		}},
		"a trap that waits for its child has half of the grace period": {events: term, roles: []role{
			{manner: handles, cleanUp: grace - second/2, killed: never}, {asked: half, killed: never},
		}},
		"nobody waits for a parent that ignores the signal": {events: died, roles: []role{stubborn, obedient}},
		"a deep tree of handlers shares one grace period":   {events: term, roles: deepHandlers()},
		"order all waits for no parent": {flags: withOrder(stop.All), events: term, roles: []role{
			{manner: handles, cleanUp: second, killed: never}, obedient,
		}},
		"main-first gives the command and the rest a grace period each": {flags: withOrder(stop.MainFirst), events: term, roles: []role{
			{manner: handles, cleanUp: time.Hour, killed: grace}, {manner: ignores, asked: grace, killed: 2 * grace},
		}},
		"every descendant is asked once, in any group or session": {events: term, roles: []role{
			stubborn, stubborn, {parent: 1, ownGroup: true, manner: ignores, killed: grace},
			{ownSession: true, killed: never}, {parent: 3, manner: ignores, killed: grace},
		}},
	})
}

func TestWhenTheDeadlineComes(t *testing.T) {
	playAll(t, map[string]timeline{
		"a child that ignores the signal is killed and named": {events: term, over: grace, roles: []role{obedient, stubborn}},
		"SIGINT begins the same stop":                         {events: []event{interrupted}, cause: result.Signal, roles: []role{stubborn, obedient}},
		"so does the command's exit":                          {events: []event{commandExits}, cause: result.Command, roles: []role{{asked: never, killed: never}, stubborn}},
		"so does a timeout": {flags: func(r *plan.Request) { r.Timeout = time.Minute }, cause: result.Timeout, roles: []role{
			{manner: ignores, asked: time.Minute, killed: time.Minute + grace},
		}},
		"a grace period of none has no deadline": {flags: withGrace(stop.Forever), events: term, roles: []role{
			{manner: handles, cleanUp: time.Minute, killed: never},
		}},
		"a delay comes before the grace period": {flags: func(r *plan.Request) { r.StopDelay = 5 * second }, events: term, roles: []role{
			{manner: ignores, asked: 5 * second, killed: 5*second + grace},
		}},
		"a closed descriptor gives a grace period to exit unaided": {events: []event{descriptorCloses}, roles: []role{
			{manner: ignores, asked: grace, killed: 2 * grace},
		}},
		"a short grace period leaves a server its time to exit unaided": {
			flags: func(r *plan.Request) { r.Grace, r.Linger = second/10, 5*second }, events: []event{descriptorCloses},
			roles: []role{{manner: ignores, asked: 5 * second, killed: 5*second + second/10}},
		},
		"the launcher's death after SIGTERM cuts nothing short": {events: []event{terminated, launcherDies}, roles: []role{stubborn}},
		"SIGKILL after SIGTERM ends only what has been asked": {events: []event{terminated, frontKilled}, roles: []role{
			{manner: handles, cleanUp: time.Hour, killed: second}, {manner: ignores, asked: second, killed: grace},
		}},
		"the grace period runs while everything is suspended": {events: []event{terminated, suspendedForGrace}, roles: []role{
			{manner: ignores, killed: second + grace},
		}},
		"a takeover keeps the cause and the deadline": {events: []event{commandExits, keeperKilled}, cause: result.Command, roles: []role{
			{asked: never, killed: never}, stubborn,
		}},
		"a core file that is being written is finished":    {events: died, roles: []role{obedient, {dumpsFor: 30 * second, killed: never}}},
		"a core file that is never finished gets a minute": {events: died, roles: []role{obedient, {dumpsFor: time.Hour, killed: grace + time.Minute}}},
	})
}

func TestWhatAStopLeaves(t *testing.T) {
	forbidden := role{forbidden: true, asked: never, killed: never, stays: true}
	playAll(t, map[string]timeline{
		"what may not be signalled": {events: died, over: grace, left: "may not signal", roles: []role{obedient, forbidden, obedient}},
		"the same, though the grace period has no end": {
			flags: withGrace(stop.Forever), events: died, over: grace + stop.KillWait, left: "may not signal", roles: []role{obedient, forbidden},
		},
		"what SIGKILL does not end": {events: died, over: grace + drain + stop.KillWait, left: "SIGKILL has not ended", roles: []role{
			obedient, {manner: ignores, unkillable: true, killed: grace, stays: true},
		}},
		"other sessions under spare-detached, and not other groups": {flags: func(r *plan.Request) { r.Spare.Detached = true }, events: term, roles: []role{
			obedient, {ownGroup: true, manner: ignores, killed: grace},
			{ownSession: true, asked: never, killed: never, stays: true}, {parent: 2, asked: never, killed: never, stays: true},
		}},
	})
}

func TestTheDeadlinesOfPID1(t *testing.T) {
	slow := role{manner: handles, cleanUp: time.Minute, killed: never}
	slowChild := role{manner: handles, cleanUp: time.Minute, asked: time.Minute, killed: never}
	playAll(t, map[string]timeline{
		"SIGTERM goes to the command alone, and the runtime keeps the deadline": {asPID1: true, events: term, roles: []role{slow, slowChild}},
		"so does SIGINT": {asPID1: true, events: []event{interrupted}, roles: []role{slow, slowChild}},
		"a server behind a script has no deadline": {asPID1: true, events: term, roles: []role{obedient, slow}},
		"a given grace period holds":               {asPID1: true, flags: withGrace(grace), events: term, roles: []role{obedient, stubborn}},
		"a watched process's death has a deadline": {asPID1: true, events: died, roles: []role{stubborn}},
		"so has what outlasts the command":         {asPID1: true, events: []event{commandExits}, roles: []role{{asked: never, killed: never}, stubborn}},
	})
}

func TestNestedRunsKeepToTheOuterRunsTime(t *testing.T) {
	playAll(t, map[string]timeline{
		"the outer run leaves the asking to the nested keeper, hurries it, and kills at the deadline": {events: term, over: grace + drain, roles: []role{
			{manner: handles, cleanUp: time.Hour, killed: grace},
			{nestedKeeper: true, manner: handles, cleanUp: time.Hour, asked: half, hurried: half, killed: grace},
			{parent: 1, manner: ignores, asked: never, killed: grace},
		}},
		"a hurried run waits no longer for a parent": {flags: withGrace(time.Hour), events: []event{launcherDies, hurried}, roles: []role{
			{manner: handles, cleanUp: time.Minute, killed: never}, {asked: second, killed: never},
		}},
		"nor for the command under main-first": {
			flags: func(r *plan.Request) { r.Grace, r.Order = time.Hour, stop.MainFirst }, events: []event{launcherDies, hurried},
			roles: []role{{manner: handles, cleanUp: time.Minute, killed: never}, {asked: second, killed: never}},
		},
	})
}

func TestACallersGracePeriodReplacesTheRuns(t *testing.T) {
	playAll(t, map[string]timeline{
		"a shorter one": {flags: withGrace(time.Hour), events: []event{stoppedWithGrace(second)}, roles: []role{{manner: ignores, killed: second}}},
		"a longer one":  {events: []event{stoppedWithGrace(time.Minute)}, roles: []role{{manner: ignores, killed: time.Minute}}},
		"none at all":   {flags: withGrace(time.Hour), events: []event{stoppedWithGrace(0)}, roles: []role{{manner: ignores}, {manner: ignores}}},
	})
}

func TestAnEndingFromOutsideHasTheRunsGracePeriod(t *testing.T) {
	playAll(t, map[string]timeline{
		"a sweep, by default": {events: []event{swept}, roles: []role{stubborn}},
		"a sweep, of a run with a longer one": {flags: withGrace(time.Hour), events: []event{swept}, roles: []role{
			{manner: handles, cleanUp: time.Minute, killed: never},
		}},
		"the stop of one job": {flags: withGrace(time.Minute), events: []event{jobStopped}, roles: []role{
			untouched, {ownSession: true, manner: ignores, killed: time.Minute}, {parent: 1, killed: never}, untouched,
		}},
	})
}

func TestFiltersFinishTheirInput(t *testing.T) {
	playAll(t, map[string]timeline{
		"though the writer needs SIGKILL": {events: term, roles: []role{
			stubborn, {fed: true, finishes: true, cleanUp: drain / 3, asked: never, killed: never},
		}},
		"though one settles just after its descriptors are read": {events: term, roles: []role{
			obedient, {fed: true, starting: true, finishes: true, cleanUp: second, asked: never, killed: never},
		}},
		"though its output goes to an ancestor, which does not feed it": {events: term, roles: []role{
			{manner: ignores, pipes: []proc.Pipe{reads(5, 1)}, killed: grace}, obedient,
			{fed: true, pipes: []proc.Pipe{writes(1, 1)}, finishes: true, cleanUp: second, asked: never, killed: never},
		}},
		"one that stays is asked once it has been idle": {events: term, roles: []role{obedient, {fed: true, asked: half + idleTime, killed: never}}},
		"and is killed at the deadline":                 {events: term, roles: []role{obedient, {fed: true, manner: ignores, asked: half + idleTime, killed: grace}}},
		"one that only wakes for its timers is idle": {events: term, roles: []role{
			obedient, {fed: true, wakesForTimers: true, asked: half + idleTime, killed: never},
		}},
		"a busy one is asked at the deadline, and has the draining time": {events: term, roles: []role{
			obedient, {fed: true, busy: true, manner: ignores, asked: grace, killed: grace + drain},
		}},
		"a filter's child is asked before SIGKILL": {events: term, roles: []role{
			stubborn, {fed: true, asked: grace + idleTime, killed: never}, {parent: 1, asked: grace + idleTime, killed: never},
		}},
		"so is the last of a chain": {events: term, roles: []role{
			stubborn, {fed: true, asked: grace + idleTime, killed: never}, {fed: true, asked: grace + drain, killed: never},
			{fed: true, manner: ignores, asked: grace + drain, killed: grace + 2*drain},
		}},
		"two that answer each other are workers, and wait for nobody": {events: term, roles: []role{
			obedient, {pipes: []proc.Pipe{reads(0, 1), writes(1, 2)}, killed: never}, {pipes: []proc.Pipe{reads(0, 2), writes(1, 1)}, killed: never},
		}},
		"two that only feed each other are asked once they have been idle": {events: term, roles: []role{
			obedient,
			{pipes: []proc.Pipe{reads(0, 1), writes(5, 2)}, asked: half + idleTime, killed: never},
			{pipes: []proc.Pipe{reads(0, 2), writes(5, 1)}, asked: half + idleTime, killed: never},
		}},
	})
}
