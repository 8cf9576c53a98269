package drive

import (
	"testing"
	"time"

	"github.com/diewith/diewith/internal/end/stop"
	"github.com/diewith/diewith/internal/end/tree"
)

func TestBusyMachineSpacesScansOutExceptWhileDraining(t *testing.T) {
	const lateness, cost = 100 * time.Millisecond, 5 * time.Millisecond
	for phase, want := range map[stop.Phase]time.Duration{stop.StoppingAll: busyGap, stop.Draining: longestGap} {
		d := New(Options{}, Subject{Reaper: true, Command: tree.Gone{}})
		d.State.Phase = phase
		var longest time.Duration
		for range 10 {
			began := d.nextScan() + lateness
			d.pacer.Scanned(began, began+cost, tree.Census{Live: 1, Steady: true})
			longest = max(longest, d.nextScan()-began-cost)
		}
		if longest != want {
			t.Errorf("in phase %d, scans were up to %v apart, want %v", phase, longest, want)
		}
	}
}

func TestScansAreSparedOnlyWhileEveryDeathWillBeAnnounced(t *testing.T) {
	for name, c := range map[string]struct {
		census tree.Census
		want   time.Duration
	}{
		"all are asked children":   {tree.Census{Live: 2, Asked: 2, Steady: true}, busyGap},
		"one is deeper, or waits":  {tree.Census{Live: 2, Asked: 1, Steady: true}, shortestGap},
		"one may have been missed": {tree.Census{Live: 2, Asked: 2}, shortestGap},
		"all that is left is kept": {tree.Census{Spared: 1, Steady: true}, shortestGap},
	} {
		var p Pacer
		p.Scanned(0, 0, c.census)
		p.relax(c.census)
		if p.due() != c.want {
			t.Errorf("%s: the next scan is due after %v, want %v", name, p.due(), c.want)
		}
	}
}

func TestOnlyAScanThatSignalledNobodyIsPaidForWithAPause(t *testing.T) {
	const cost = 40 * time.Millisecond
	for fresh, want := range []time.Duration{cost, shortestGap} {
		var p Pacer
		p.Scanned(0, cost, tree.Census{Live: 1, Fresh: fresh})
		if p.due()-cost != want {
			t.Errorf("after %d signals the pause is %v, want %v", fresh, p.due()-cost, want)
		}
	}
}
