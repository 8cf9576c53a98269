package sweep

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/diewith/diewith/internal/cgroup"
	"github.com/diewith/diewith/internal/ledger"
	"github.com/diewith/diewith/internal/proc"
	"github.com/diewith/diewith/internal/tree"
)

// State says whether anyone watches a tree.
type State string

// The states.
const (
	Active   State = "active"
	Orphaned State = "orphaned"
)

// Run is a record and what is left of its processes.
type Run struct {
	ledger.Entry
	State State
	// Members is the tree as it was surveyed, parents first.
	Members []*tree.Member

	tracked *tree.Tracked
	ender   *tree.Ender
	cgroup  cgroup.Group
	// shielded are the members that are this process or its ancestors.
	shielded []*tree.Member
	// dead says that there is nothing to end.
	dead bool
	// asked says that the run's own keeper has been told to stop.
	asked bool
}

// Survey is the runs that a filter matched.
type Survey struct {
	// Runs is oldest first, and holds only those with something to end.
	Runs []*Run
	// Skipped says which records could not be read.
	Skipped []error
	// Refused says which directories could not be.
	Refused error

	dead     []*Run
	obsolete []ledger.Entry // from another boot
	all      []ledger.Entry
	snapshot *tree.Snapshot
	// emptied holds the forgotten runs of which nothing at all is left.
	emptied map[string]bool
}

// Take surveys the runs whose records match.
func Take(match func(*ledger.Record) bool) (*Survey, error) {
	if err := proc.Check(); err != nil {
		return nil, fmt.Errorf("cannot read the process table: %w", err)
	}
	s := &Survey{emptied: map[string]bool{}}
	// The records come first, so that the table has every process they name.
	s.all, s.Skipped, s.Refused = ledger.Read(ledger.Directories())
	entries := s.ours(match)
	if len(entries) == 0 {
		return s, nil
	}
	s.snapshot = tree.NewSnapshot(entries[0].Keeper.Birth)
	ancestors, _ := proc.Ancestors(os.Getpid())
	shield := append([]int{os.Getpid(), os.Getppid()}, ancestors...)
	for _, entry := range entries {
		s.dead = append(s.dead, newRun(entry, s.snapshot, shield))
	}
	// One reading proves nothing dead: a process may have moved behind it.
	for range 2 {
		if len(s.dead) == 0 {
			break
		}
		if err := s.snapshot.Refresh(); err != nil {
			return nil, fmt.Errorf("cannot read the process table: %w", err)
		}
		s.dead = slices.DeleteFunc(s.dead, func(run *Run) bool {
			if run.survey(s.snapshot); !run.dead {
				s.Runs = append(s.Runs, run)
			}
			return !run.dead
		})
	}
	return s, nil
}

// ours returns the matching records whose PIDs mean something here, oldest
// first.
func (s *Survey) ours(match func(*ledger.Record) bool) []ledger.Entry {
	boot, _ := proc.Boot()
	namespace := proc.Namespace()
	var entries []ledger.Entry
	for _, entry := range s.all {
		switch {
		case entry.Boot != boot && entry.Boot != "" && boot != "":
			s.obsolete = append(s.obsolete, entry)
		case entry.Boot == boot && entry.Namespace == namespace && match(&entry.Record):
			entries = append(entries, entry)
		}
	}
	slices.SortFunc(entries, func(a, b ledger.Entry) int {
		return cmp.Or(cmp.Compare(a.Keeper.Birth, b.Keeper.Birth), cmp.Compare(a.Keeper.PID, b.Keeper.PID))
	})
	return entries
}

func newRun(entry ledger.Entry, snapshot *tree.Snapshot, shield []int) *Run {
	run := &Run{Entry: entry}
	command := proc.Info{Identity: proc.Identity(entry.Spawn.Command), PGID: entry.Spawn.Group, SID: entry.Spawn.Session}
	run.tracked = tree.Track(tree.Evidence{
		Run: entry.ID, Keeper: proc.Identity(entry.Keeper), Command: command.Identity,
		OwnSession: command.PID > 1 && command.SID == command.PID, SessionToken: entry.Spawn.SessionToken,
		User: entry.User, Terminal: entry.Terminal,
	}, snapshot)
	if group := cgroup.Group(entry.Cgroup); group.BelongsTo(entry.ID) {
		run.cgroup, run.tracked.Contained = group, group.Processes
	}
	rules := tree.SpareRules{Patterns: entry.Spare, Detached: entry.SpareDetached}
	run.ender = tree.NewEnder(shielding{run, shield}, rules, command)
	return run
}

// shielding keeps this process and its ancestors out of a run's walks.
type shielding struct {
	run  *Run
	pids []int
}

func (s shielding) Walk(visit func(*tree.Member)) (calm bool) {
	s.run.shielded = s.run.shielded[:0]
	return s.run.tracked.Walk(func(member *tree.Member) {
		if slices.Contains(s.pids, member.PID) {
			s.run.shielded = append(s.run.shielded, member)
		} else {
			visit(member)
		}
	})
}

func (r *Run) survey(snapshot *tree.Snapshot) {
	r.State, r.Members = Orphaned, nil
	if r.watched(snapshot) {
		r.State = Active
	}
	r.tracked.Walk(func(member *tree.Member) { r.Members = append(r.Members, member) })
	census := r.ender.Each(func(*tree.Member) {})
	r.dead = r.State == Orphaned && census.Live+len(r.shielded) == 0 && !r.populated()
}

// populated asks the run's cgroup, which also knows of a process that forks and
// exits too fast to be seen in the table.
func (r *Run) populated() bool { return r.cgroup != "" && len(r.cgroup.Processes()) > 0 }

// watched reports whether either of the run's diewith processes lives.
func (r *Run) watched(snapshot *tree.Snapshot) bool {
	return alive(r.Keeper, snapshot) || alive(r.Front, snapshot)
}

func alive(process ledger.Process, snapshot *tree.Snapshot) bool {
	if info, found := snapshot.Find(proc.Identity(process)); found {
		return !info.Zombie
	}
	return !process.Gone() // a failed read is not a death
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
	for _, run := range s.dead {
		if len(run.tracked.Doubtful()) == 0 {
			err = errors.Join(err, s.forget(run))
		}
	}
	// A nested run that got SIGKILL could not remove its own record, and one in a
	// PID namespace of its own is no survey's to judge.
	for _, entry := range s.all {
		if slices.ContainsFunc(entry.Within, func(id string) bool { return s.emptied[id] }) {
			entry.RemoveUnlessWatched()
		}
	}
	return err
}

func (s *Survey) forget(r *Run) error {
	if r.cgroup != "" {
		if err := r.cgroup.Remove(); err != nil {
			return err
		}
	}
	r.File.Remove()
	s.emptied[r.ID] = r.ender.Each(func(*tree.Member) {}).Spared == 0
	return nil
}
