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

// completeRecord adds diewith's own processes to the record and the plan. Where
// identities cannot be read there is no record, as nobody could act on one.
func (f *front) completeRecord(launcher int, subreaper bool) {
	keeper, err := proc.Read(f.plan.Keeper.PID)
	self, selfErr := proc.Read(os.Getpid())
	if err != nil || selfErr != nil {
		f.plan.Record = ledger.File{}
		f.recordErr = errors.New("--replace needs the process table, which cannot be read; mount /proc, or drop the flag")
		return
	}
	f.plan.Keeper, f.plan.KeeperLineage, f.plan.Terminal = keeper.Identity, keeper.Lineage, self.TTY
	f.record.Locate(self, launcher)
	f.record.Keeper, f.record.NoSubreaper, f.record.Cgroup = ledger.Process(keeper.Identity), !subreaper, string(f.plan.Launch.Cgroup)
}

// writeRecord keeps its failure for --replace. Any other run does without a record.
func (f *front) writeRecord() {
	if f.plan.Record == (ledger.File{}) {
		return
	}
	if err := f.plan.Record.Create(f.record); err != nil {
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
	children, _ := proc.Children(f.plan.Keeper.PID)
	for _, child := range children {
		// The dead leader of the command's group may come first.
		if command, err := proc.Read(child); err == nil && command.PPID == f.plan.Keeper.PID && !command.Zombie {
			_ = f.plan.Record.AddSpawn(ledger.SpawnOf(command)) // the first line is enough to find the tree by
			return
		}
	}
}
