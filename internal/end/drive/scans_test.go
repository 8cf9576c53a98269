package drive_test

import (
	"syscall"
	"testing"
	"time"

	"github.com/diewith/diewith/internal/end/drive"
	"github.com/diewith/diewith/internal/end/result"
	"github.com/diewith/diewith/internal/end/stop"
	"github.com/diewith/diewith/internal/end/tree"
	"github.com/diewith/diewith/internal/sys/proc"
	"github.com/diewith/diewith/test/testbed"
)

// elusive finds a process only after some scans have missed it.
type elusive struct {
	process proc.Identity
	// misses says of each such scan whether it is steady.
	misses []bool
}

func (e *elusive) Walk(visit func(*tree.Member)) (steady bool) {
	if len(e.misses) > 0 {
		steady, e.misses = e.misses[0], e.misses[1:]
		return steady
	}
	if !e.process.Gone() {
		visit(tree.Known(e.process))
	}
	return true
}

func TestTreeIsEmptyOnlyAfterTwoSteadyScansInARow(t *testing.T) {
	for _, misses := range [][]bool{{true}, {false, false}, {true, false, true}} {
		b := testbed.New(t)
		process := b.Pin(b.Start(testbed.Act("say ready hold")...).Expect("ready").PID)
		driver := drive.New(drive.Options{Policy: stop.Policy{Grace: time.Hour}, Signal: syscall.SIGTERM},
			drive.Subject{Finder: &elusive{process.Identity, misses}, Inherited: &tree.Inherited{}, Command: tree.Gone{}})
		driver.Fire(stop.CommandExit, result.Cause{})
		b.Eventually("the stop ends", func() bool {
			driver.Advance()
			return driver.State.Phase == stop.Done
		})
		if !process.Gone() {
			t.Errorf("the process was left after empty scans whose steadiness was %v", misses)
		}
	}
}

func TestReaderThatScansMissKeepsItsDrainingTime(t *testing.T) {
	testbed.KernelLimit(t, "it tells only root which pipe a descriptor is", testbed.OpenBSD)
	for _, misses := range [][]bool{{false}, {true}, {false, true, false}} {
		b := testbed.New(t)
		reader := b.Start(testbed.Act("say ready line say finished")...)
		finder := &elusive{b.Pin(reader.Expect("ready").PID).Identity, misses}
		driver := drive.New(drive.Options{Policy: stop.NewPolicy(time.Hour, stop.ParentsFirst), Signal: syscall.SIGCONT},
			drive.Subject{Finder: finder, Inherited: &tree.Inherited{}, Command: tree.Gone{}})
		driver.Resume(drive.Progress{State: stop.State{Phase: stop.Draining, Timed: true, CommandExited: true}, Deadline: stop.Forever / 2})
		b.Eventually("a scan meets the reader", func() bool {
			visible := len(finder.misses) == 0
			return driver.Advance() && visible
		})
		if driver.State.Phase != stop.Draining {
			t.Fatalf("draining ended after empty scans whose steadiness was %v", misses)
		}
		reader.Send("")
		reader.Expect("finished")
	}
}
