// Package runs matches the ledger's records with the process table.
package runs

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"

	"github.com/diewith/diewith/internal/end/tree"
	"github.com/diewith/diewith/internal/format/ledger"
	"github.com/diewith/diewith/internal/sys/proc"
)

// Survey is the runs that a filter matched.
type Survey struct {
	// Runs is oldest first, and holds only those with something to end.
	Runs []*Run
	// Dead holds the rest.
	Dead []*Run
	// Table is the whole process table.
	Table *tree.Table
	// Skipped says which records could not be read.
	Skipped []error
	// Refused says which directories could not be.
	Refused error

	opaqueDaemons func() []opaqueDaemon
	obsolete      []ledger.Entry // from another boot
	all           []ledger.Entry
	// emptied holds the forgotten runs of which nothing at all is left.
	emptied map[string]bool
}

// Take surveys the runs whose records match, and the whole process table.
func Take(match func(*ledger.Record) bool) (*Survey, error) { return TakeInto(&tree.Table{}, match) }

// TakeInto is Take for a caller that looks again and again. The snapshot keeps what is
// known of each process, and the next call changes it under this survey.
func TakeInto(table *tree.Table, match func(*ledger.Record) bool) (*Survey, error) {
	s, entries, err := readLedger(match)
	if err != nil {
		return nil, err
	}
	s.Table = table
	return s, s.find(entries)
}

// All matches every record.
func All(*ledger.Record) bool { return true }

// readLedger comes before the process table, so that the table has every process
// that the records name.
func readLedger(match func(*ledger.Record) bool) (*Survey, []ledger.Entry, error) {
	if err := proc.Check(); err != nil {
		return nil, nil, fmt.Errorf("cannot read the process table: %w", err)
	}
	s := &Survey{emptied: map[string]bool{}}
	s.all, s.Skipped, s.Refused = ledger.Read(ledger.Directories())
	return s, s.ours(match), nil
}

// find sorts the entries into Runs and Dead.
func (s *Survey) find(entries []ledger.Entry) error {
	oldest := tree.NoRuns
	if len(entries) > 0 {
		oldest = entries[0].Keeper.Birth
	}
	s.opaqueDaemons = sync.OnceValue(func() []opaqueDaemon { return findOpaqueDaemons(&s.Table.Snapshot, oldest) })
	ancestors, _ := proc.Ancestors(os.Getpid())
	shield := append([]int{os.Getpid(), os.Getppid()}, ancestors...)
	// One reading can miss a process that forks and exits, so it takes two to
	// call a run dead.
	for reading := 0; reading == 0 || reading == 1 && len(s.Dead) > 0; reading++ {
		if err := s.Table.ReadAll(oldest); err != nil {
			return fmt.Errorf("cannot read the process table: %w", err)
		}
		for ; len(entries) > 0; entries = entries[1:] {
			if run := newRun(entries[0], s.Table, shield); !run.finished() {
				s.Dead = append(s.Dead, run)
			}
		}
		s.Dead = slices.DeleteFunc(s.Dead, func(run *Run) bool {
			live := run.survey()
			if live && !run.misread() {
				s.Runs = append(s.Runs, run)
			}
			return live
		})
	}
	s.joinSleepers()
	return nil
}

// ours returns the matching records whose PIDs and start times mean something here,
// oldest first.
func (s *Survey) ours(match func(*ledger.Record) bool) []ledger.Entry {
	boot, _ := proc.Boot()
	namespace, clock := proc.Namespace(), proc.TimeNamespace()
	var entries []ledger.Entry
	for _, entry := range s.all {
		switch {
		case entry.Boot != boot && entry.Boot != "" && boot != "":
			s.obsolete = append(s.obsolete, entry)
		case (entry.Boot == boot || sinceBoot(entry)) && entry.Namespace == namespace && entry.TimeNamespace == clock && match(&entry.Record):
			entries = append(entries, entry)
		}
	}
	slices.SortFunc(entries, func(a, b ledger.Entry) int { return a.CompareAge(&b.Record) })
	return entries
}

// sinceBoot stands in for the boot ID, which a /proc mounted subset=pid lacks.
func sinceBoot(entry ledger.Entry) bool {
	file, err := os.Stat(entry.File.Path())
	booted, bootErr := proc.CreateTime(0)
	return err == nil && bootErr == nil && file.ModTime().After(booted)
}

// KeepOrphaned drops the active runs from Runs.
func (s *Survey) KeepOrphaned() {
	s.Runs = slices.DeleteFunc(s.Runs, func(run *Run) bool { return run.State == Active })
}

// Prune removes the records that describe nothing any more. One with doubtful
// processes is kept for a sweep to report.
func (s *Survey) Prune() error {
	for _, entry := range s.obsolete {
		entry.File.Remove()
	}
	var err error
	for _, run := range s.Dead {
		if !s.HasDoubts(run) {
			err = errors.Join(err, s.Forget(run))
		}
	}
	// A nested run that got SIGKILL could not remove its own record, and one in a
	// PID namespace of its own cannot be surveyed from here.
	for _, entry := range s.all {
		if slices.ContainsFunc(entry.Within, func(id string) bool { return s.emptied[id] }) {
			entry.RemoveUnlessWatched()
		}
	}
	return err
}

// HasDoubts reports whether there are processes that may be a run's, though nothing proves it.
func (s *Survey) HasDoubts(r *Run) bool { return len(r.tracked.Doubtful())+s.Unsure(r).Count > 0 }

// Forget removes the record and the cgroup of a run that has been ended.
func (s *Survey) Forget(r *Run) error {
	if r.cgroup != "" {
		if err := r.cgroup.Remove(); err != nil {
			return err
		}
	}
	r.File.Remove()
	s.emptied[r.ID] = true
	r.Finder().Walk(func(*tree.Member) { s.emptied[r.ID] = false })
	return nil
}

// joinSleepers joins each sleep proxy and the run of its woken server into one Run. That Run has the
// proxy's ID, which stays the same between wakings, and is stopped through the proxy.
func (s *Survey) joinSleepers() {
	proxies := map[string]*Run{}
	s.Runs = slices.DeleteFunc(s.Runs, func(run *Run) bool {
		if run.Sleep != nil {
			proxies[run.ID] = run
			return false
		}
		if len(run.Within) == 0 {
			return false
		}
		proxy := proxies[run.Within[len(run.Within)-1]]
		if proxy == nil || proxy.server != nil || run.Launcher != proxy.Keeper && run.Launcher != proxy.Launcher {
			return false
		}
		proxy.server, proxy.Spawn, proxy.Members, proxy.Shielded = run, run.Spawn, run.Members, run.Shielded
		proxy.tracked, proxy.cgroup = run.tracked, run.cgroup
		return true
	})
}

// Proxy returns the process that stands in for a server that may sleep.
func (r *Run) Proxy() (_ proc.Info, found bool) {
	info, found := r.table.Find(proc.Identity(r.Keeper))
	return info, found && r.Sleep != nil && !info.Zombie
}
