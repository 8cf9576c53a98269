package drive_test

import (
	"syscall"
	"testing"
	"time"

	"github.com/diewith/diewith/internal/end/drive"
	"github.com/diewith/diewith/internal/end/result"
	"github.com/diewith/diewith/internal/end/stop"
	"github.com/diewith/diewith/internal/end/tree"
	"github.com/diewith/diewith/internal/format/eventlog"
	"github.com/diewith/diewith/test/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

func TestResumedStopKeepsItsCauseAndItsDeadline(t *testing.T) {
	b := testbed.New(t)
	p := b.Start(testbed.Act("report TERM say ready hold")...)
	command := b.Pin(p.Expect("ready").PID).Info
	driver := func(grace time.Duration) *drive.Driver {
		return drive.New(drive.Options{Policy: stop.Policy{Grace: grace, SignalGrace: grace}, Signal: syscall.SIGTERM, CommandSignal: syscall.SIGTERM},
			drive.Subject{Finder: tree.LastResort(tree.Process(command), false), Command: tree.Process(command), Log: eventlog.New(eventlog.Options{}, syscall.Stderr)})
	}
	first, second := driver(time.Millisecond), driver(time.Hour)
	first.Fire(stop.Died, result.Cause{Reason: result.Launcher})
	second.Resume(first.Progress)
	second.Fire(stop.Died, result.Cause{Reason: result.Keeper})
	b.Eventually("the first deadline ends the stop", func() bool {
		second.Advance()
		return second.State.Phase == stop.Done
	})
	if got := p.Finish(); got.Signal != syscall.SIGKILL || second.Cause.Reason != result.Launcher {
		t.Errorf("the command ended with %+v, because of %+v", got, second.Cause)
	}
}
