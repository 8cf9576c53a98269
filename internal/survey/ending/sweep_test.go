package ending_test

import (
	"context"
	"os"
	"testing"
	"time"

	"github.com/diewith/diewith/internal/end/tree"
	"github.com/diewith/diewith/internal/format/ledger"
	"github.com/diewith/diewith/internal/survey/ending"
	"github.com/diewith/diewith/internal/survey/runs"
	"github.com/diewith/diewith/internal/sys/proc"
	"github.com/diewith/diewith/test/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

// survey writes the record of a run whose diewith processes are gone, and reads it back.
func survey(t *testing.T, b *testbed.Bed, command proc.Identity) *runs.Survey {
	t.Helper()
	writeRecord(t, b, command)
	found, err := runs.Take(runs.All)
	b.Check(err)
	return found
}

func writeRecord(t *testing.T, b *testbed.Bed, command proc.Identity) ledger.File {
	t.Helper()
	t.Setenv(ledger.DirectoryVariable, b.Ledger)
	gone := ledger.Process{PID: 1 << 30, Birth: b.Pin(os.Getpid()).Birth}
	record := ledger.Record{
		ID: "0123456789abcdef", Namespace: proc.Namespace(), TimeNamespace: proc.TimeNamespace(), User: os.Getuid(), Front: gone, Keeper: gone,
	}
	record.Boot, _ = proc.Boot()
	file := ledger.File{Dir: b.Ledger, ID: record.ID}
	b.Check(file.Create(&record))
	b.Check(file.AddSpawn(ledger.Spawn{Command: ledger.Process(command)}))
	return file
}

func TestRunThatEndsWhileItIsReadIsNotTakenForOrphaned(t *testing.T) {
	b := testbed.New(t)
	file := writeRecord(t, b, proc.Identity{})
	b.Env = append(b.Env, tree.MarkerVariable+"="+file.ID)
	b.Start(testbed.Act("say ready hold")...).Expect("ready") // as a tmux server would hand the marker on
	for _, ends := range []bool{false, true} {
		// Records are matched after the ledger is read, and before the process table is.
		found, err := runs.Take(func(*ledger.Record) bool {
			if ends {
				file.Remove()
			}
			return true
		})
		b.Check(err)
		if (len(found.Runs) == 0) != ends {
			t.Errorf("with the record removed: %v, there are %d runs to end", ends, len(found.Runs))
		}
	}
}

func TestCarryOutStopsTheTreeThatThePlanOnlyCounts(t *testing.T) {
	b := testbed.New(t)
	p := b.Start(testbed.Act("spawn [ report TERM say ready hold ] hold")...)
	stubborn := b.Pin(p.Expect("ready").PID)
	found := survey(t, b, b.Pin(p.PID).Identity)
	plan, err := ending.Prepare(ending.Options{Runs: found, Grace: new(time.Hour)}, ending.OfSweep(found)...)
	b.Check(err)
	results := plan.Steps
	if len(results) != 1 || results[0].Ended.Count != 2 || p.Exited() || len(b.Records()) != 1 {
		t.Fatalf("the plan is %+v", results)
	}
	// Only the cancellation can end this grace period.
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		defer cancel()
		p.Expect("got-TERM")
		p.Wait()
	}()
	err = plan.CarryOut(ctx)
	if err != nil || results[0].Ended.Count != 2 || results[0].Killed.Count != 1 || !stubborn.Gone() || len(b.Records()) != 0 {
		t.Errorf("got %+v, %v; records: %v", results, err, b.Records())
	}
}

func TestRecordOfAReusedPIDEndsNothingAndIsRemoved(t *testing.T) {
	b := testbed.New(t)
	stranger := b.Pin(b.Start(testbed.Act("say ready hold")...).Expect("ready").PID)
	found := survey(t, b, proc.Identity{PID: stranger.PID, Birth: stranger.Birth - 5})
	results, err := ending.End(t.Context(), ending.Options{Runs: found}, ending.OfSweep(found)...)
	if err != nil || len(results) != 0 || stranger.Gone() || len(b.Records()) != 0 {
		t.Errorf("got %+v, %v; records: %v", results, err, b.Records())
	}
}
