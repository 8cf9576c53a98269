//go:build linux || darwin || freebsd || openbsd || netbsd

package main

import (
	"github.com/diewith/diewith/internal/format/flags"
	"github.com/diewith/diewith/internal/format/ledger"
	"github.com/diewith/diewith/internal/survey/runs"
)

// filter selects runs for ps and sweep. An empty scope can be asked for, so
// absence is nil.
type filter struct {
	name, scope *string
	launcher    int
}

func (f *filter) flags() flags.Set {
	pointer := func(value string) (*string, error) { return &value, nil }
	return flags.Set{
		{Long: "name", Value: "NAME", Set: flags.Into(&f.name, pointer), Help: "only runs with this name"},
		{Long: "scope", Value: "SCOPE", Set: flags.Into(&f.scope, pointer), Help: "only runs in this scope"},
		{Long: "launcher", Value: "PID", Set: flags.Into(&f.launcher, flags.PID), Help: "only runs that this process launched"},
	}
}

func (f *filter) matches(run *runs.Run) bool { return f.matchesRecord(&run.Record) }

func (f *filter) matchesRecord(record *ledger.Record) bool {
	return (f.name == nil || *f.name == record.Name) && (f.scope == nil || *f.scope == record.Scope) &&
		(f.launcher == 0 || f.launcher == record.Launcher.PID)
}

// survey reports the records that it had to skip, and goes on without them.
func (f *filter) survey() (*runs.Survey, error) {
	survey, err := runs.Take(f.matchesRecord)
	if err != nil {
		return nil, err
	}
	for _, skipped := range survey.Skipped {
		complain(0, skipped)
	}
	return survey, nil
}

// runJSON is what ps and sweep both say of a run.
type runJSON struct {
	ID          string     `json:"id"`
	Name        string     `json:"name"`
	Scope       string     `json:"scope"`
	State       runs.State `json:"state"`
	PID         int        `json:"pid"`
	DiewithPID  int        `json:"diewith_pid"`
	LauncherPID int        `json:"launcher_pid"`
	Processes   int        `json:"processes"`
}

func describeRun(run *runs.Run, processes int) runJSON {
	return runJSON{
		ID: run.ID, Name: run.Name, Scope: run.Scope, State: run.State, PID: run.Spawn.Command.PID,
		DiewithPID: run.Front.PID, LauncherPID: run.Launcher.PID, Processes: processes,
	}
}
