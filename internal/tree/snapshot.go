//go:build linux || darwin || freebsd || openbsd || netbsd

package tree

import (
	"github.com/diewith/diewith/internal/proc"
)

// Snapshot is an indexed reading of the whole process table. Many runs can
// share one, so that the cost of a sweep grows with the machine only once.
type Snapshot struct {
	// since is the birth of the oldest run; no older environment is read.
	since proc.Birth

	rows      map[int]proc.Info
	children  map[int][]int
	bySession map[int][]int
	byRun     map[string][]int
	// runsOf spares later readings the environments that are known already.
	runsOf map[proc.Identity][]string
	err    error
}

// NewSnapshot returns a snapshot for runs born no earlier than since. It is
// empty until Refresh.
func NewSnapshot(since proc.Birth) *Snapshot { return &Snapshot{since: since} }

// Refresh reads the table again. After an error, walks find nothing and are
// not calm.
func (s *Snapshot) Refresh() error {
	table, err := proc.Table()
	known := s.runsOf
	*s = Snapshot{
		since: s.since, err: err, rows: make(map[int]proc.Info, len(table)),
		children: map[int][]int{}, bySession: map[int][]int{},
		byRun: map[string][]int{}, runsOf: map[proc.Identity][]string{},
	}
	for _, info := range table {
		s.rows[info.PID] = info
		if info.Birth < s.since {
			continue
		}
		s.children[info.PPID] = append(s.children[info.PPID], info.PID)
		s.bySession[info.SID] = append(s.bySession[info.SID], info.PID)
		for _, run := range s.readRuns(info, known) {
			s.byRun[run] = append(s.byRun[run], info.PID)
		}
	}
	return err
}

func (s *Snapshot) readRuns(info proc.Info, known map[proc.Identity][]string) []string {
	runs, found := known[info.Identity]
	if !found && !info.Zombie {
		environment, _ := proc.Environ(info.PID)
		if len(environment) == 0 {
			return nil // it may be in the middle of an exec, so ask again next time
		}
		runs = RunsIn(environment)
	}
	s.runsOf[info.Identity] = runs
	return runs
}

// Find returns the row of that very process, which may be a zombie.
func (s *Snapshot) Find(id proc.Identity) (proc.Info, bool) {
	info, found := s.rows[id.PID]
	return info, found && id.PID > 0 && proc.SameBirth(info.Birth, id.Birth)
}
