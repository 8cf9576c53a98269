package front

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/end/stop"
	"github.com/diewith/diewith/internal/end/tree"
	"github.com/diewith/diewith/internal/format/eventlog"
	"github.com/diewith/diewith/internal/format/ledger"
	"github.com/diewith/diewith/internal/format/text"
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
	f.plan.Record = ledger.File{Dir: request.LedgerDirectory, ID: f.plan.Run}
	if request.LedgerDirectory == "" {
		f.plan.Record.Dir = ledger.Directories()[0]
	}
	runs := tree.RunsIn(f.plan.Launch.Environment)
	record := &ledger.Record{
		ID: f.plan.Run, Name: request.Name, Scope: request.Scope, Within: runs[:len(runs)-1],
		Namespace: proc.Namespace(), TimeNamespace: proc.TimeNamespace(), NoSubreaper: !subreaper, NoLauncher: launcher == 0,
		User: os.Getuid(), Terminal: self.TTY,
		Front: ledger.Process(self.Identity), Keeper: ledger.Process(keeper.Identity),
		Spare: request.Spare.Patterns, SpareDetached: request.Spare.Detached, SpareInUse: request.Spare.InUse,
		Contain: string(request.Contain), Cgroup: string(f.plan.Launch.Cgroup),
	}
	if record.Name == "" {
		record.Name = filepath.Base(request.Args[0])
	}
	if launcher == 0 {
		launcher = self.PPID
	}
	record.Launcher.PID = launcher
	if info, err := proc.Read(launcher); err == nil {
		record.Launcher.Birth = info.Birth
	}
	directory, _ := unix.Getwd()
	record.Directory = text.Printable(directory)
	if record.Grace = request.Grace.String(); request.Grace == stop.Forever {
		record.Grace = "none"
	}
	record.Boot, _ = proc.Boot()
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
