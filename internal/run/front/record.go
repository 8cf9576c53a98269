package front

import (
	"errors"
	"fmt"
	"os"

	"github.com/diewith/diewith/internal/format/eventlog"
	"github.com/diewith/diewith/internal/format/ledger"
	"github.com/diewith/diewith/internal/run/plan"
	"github.com/diewith/diewith/internal/sys/proc"
)

// newRecord describes the run, and completes the plan with what that took to
// find out. It returns nil where identities cannot be read, as nobody could
// act on such a record.
func (f *front) newRecord(request *plan.Request, launcher int, subreaper bool) *ledger.Record {
	keeper, err := proc.Read(f.plan.Keeper.PID)
	self, selfErr := proc.Read(os.Getpid())
	if err != nil || selfErr != nil {
		return nil
	}
	f.plan.Keeper, f.plan.KeeperLineage, f.plan.Terminal = keeper.Identity, keeper.Lineage, self.TTY
	f.plan.Record = request.RecordFile(f.plan.Run)
	record := request.Record(f.plan.Launch.Environment)
	record.Locate(self, launcher)
	record.Keeper, record.NoSubreaper, record.Cgroup = ledger.Process(keeper.Identity), !subreaper, string(f.plan.Launch.Cgroup)
	return record
}

// writeRecord keeps its failure for --replace. Any other run does without a record.
func (f *front) writeRecord(record *ledger.Record) {
	if record == nil {
		f.recordErr = errors.New("--replace needs the process table, which cannot be read; mount /proc, or drop the flag")
		return
	}
	if err := f.plan.Record.Create(record); err != nil {
		f.recordErr = fmt.Errorf("--replace needs the ledger: %w; set %s to a directory of your own", err, ledger.DirectoryVariable)
		// A read-only or full disk is no news to whoever runs on one, but a
		// directory that we refuse is something to put right.
		level := eventlog.Verbose
		if ledger.IsRefusal(err) {
			level = eventlog.Notice
		}
		f.log.Logf(level, "warning", os.Getpid(), "this run will not show in `diewith ps`: %v", err)
	}
}

// recordContainedSpawn stands in for a keeper that sees other PIDs than the
// ledger's readers will.
func (f *front) recordContainedSpawn() {
	if f.plan.Contain != plan.PIDNamespace {
		return
	}
	if children, _ := proc.Children(f.plan.Keeper.PID); len(children) > 0 {
		if command, err := proc.Read(children[0]); err == nil && command.PPID == f.plan.Keeper.PID {
			_ = f.plan.Record.AddSpawn(ledger.SpawnOf(command)) // the first line is enough to find the tree by
		}
	}
}
