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
		d := New(Options{}, Subject{Reaper: true})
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
