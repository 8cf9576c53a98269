package engine

import (
	"os"
	"path/filepath"

	"github.com/diewith/diewith/internal/eventlog"
	"github.com/diewith/diewith/internal/ledger"
	"github.com/diewith/diewith/internal/proc"
	"github.com/diewith/diewith/internal/tree"
)

// newRecord describes the run, and completes the plan with what that took to
// find out. It returns nil where identities cannot be read, as nobody could
// act on such a record.
func (f *front) newRecord(launcher int) *ledger.Record {
	keeper, err := proc.Read(f.plan.Keeper.PID)
	self, selfErr := proc.Read(f.plan.Front)
	if err != nil || selfErr != nil {
		return nil
	}
	config := &f.plan.Config
	f.plan.Keeper, f.plan.Terminal = keeper.Identity, self.TTY
	f.plan.Record = ledger.File{Dir: config.LedgerDirectory, ID: f.plan.Run}
	if config.LedgerDirectory == "" {
		f.plan.Record.Dir = ledger.Directories()[0]
	}
	runs := tree.RunsIn(f.plan.Environment)
	record := &ledger.Record{
		ID: f.plan.Run, Name: config.Name, Scope: config.Scope, Within: runs[:len(runs)-1],
		Namespace: proc.Namespace(), User: os.Getuid(), Terminal: self.TTY,
		Front: ledger.Process(self.Identity), Keeper: ledger.Process(keeper.Identity),
		Spare: config.Spare.Patterns, SpareDetached: config.Spare.Detached,
		Contain: string(config.Contain), Cgroup: string(f.plan.Cgroup),
	}
	if record.Name == "" {
		record.Name = filepath.Base(config.Args[0])
	}
	if launcher == 0 {
		launcher = self.PPID
	}
	record.Launcher.PID = launcher
	if info, err := proc.Read(launcher); err == nil {
		record.Launcher.Birth = info.Birth
	}
	record.Boot, _ = proc.Boot()
	return record
}

// writeRecord never stops the command from running.
func (f *front) writeRecord(record *ledger.Record) {
	if record == nil {
		return
	}
	if err := f.plan.Record.Create(record); err != nil {
		// A read-only or full disk is no news to whoever runs on one, but a
		// directory that we refuse is something to put right.
		level := eventlog.Verbose
		if ledger.IsRefusal(err) {
			level = eventlog.Notice
		}
		f.log.Logf(level, "warning", f.plan.Front, "this run will not show in `diewith ps`: %v", err)
	}
}

// recordContainedSpawn stands in for a keeper that sees other PIDs than the
// ledger's readers will.
func (f *front) recordContainedSpawn() {
	if f.plan.Config.Contain != PIDNamespace {
		return
	}
	if children, _ := proc.Children(f.plan.Keeper.PID); len(children) > 0 {
		if command, err := proc.Read(children[0]); err == nil && command.PPID == f.plan.Keeper.PID {
			f.plan.recordSpawn(command)
		}
	}
}

func (p *plan) recordSpawn(command proc.Info) {
	spawn := ledger.Spawn{Command: ledger.Process(command.Identity), Group: command.PGID, Session: command.SID}
	if p.Placement == OwnSession {
		spawn.SessionToken = proc.SessionToken(command.PID)
	}
	_ = p.Record.AddSpawn(spawn) // the first line is enough to find the tree by
}
