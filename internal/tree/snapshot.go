package tree

import "github.com/diewith/diewith/internal/proc"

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
	// blanks counts the readings in a row that met a new process with no
	// environment, which is how one looks in the middle of an exec.
	blanks int
	err    error
}

// NewSnapshot returns a snapshot for runs born no earlier than since. It is
// empty until Refresh.
func NewSnapshot(since proc.Birth) *Snapshot { return &Snapshot{since: since} }

// Refresh reads the table again. After an error, scans find nothing and are
// not steady.
func (s *Snapshot) Refresh() error {
	table, err := proc.Table()
	known, blanks := s.runsOf, s.blanks
	*s = Snapshot{
		since: s.since, err: err, rows: make(map[int]proc.Info, len(table)),
		children: map[int][]int{}, bySession: map[int][]int{},
		byRun: map[string][]int{}, runsOf: map[proc.Identity][]string{},
	}
	now := proc.Now()
	for _, info := range table {
		s.rows[info.PID] = info
		if info.Birth < s.since {
			continue
		}
		s.children[info.PPID] = append(s.children[info.PPID], info.PID)
		s.bySession[info.SID] = append(s.bySession[info.SID], info.PID)
		runs, blank := s.readRuns(info, known)
		if blank && now.Age(info.Identity) < settleTime {
			s.blanks = blanks + 1
		}
		for _, run := range runs {
			s.byRun[run] = append(s.byRun[run], info.PID)
		}
	}
	return err
}

func (s *Snapshot) readRuns(info proc.Info, known map[proc.Identity][]string) (runs []string, blank bool) {
	runs, found := known[info.Identity]
	if !found && !info.Zombie {
		environment, err := proc.Environ(info.PID)
		if len(environment) == 0 {
			return nil, err == nil // and ask again next time
		}
		runs = RunsIn(environment)
	}
	s.runsOf[info.Identity] = runs
	return runs, false
}

// steady is false while an exec may be hiding a marker, but not for long, since
// on a busy machine some stranger's always is.
func (s *Snapshot) steady() bool { return s.blanks == 0 || s.blanks > 10 }

// Find returns the row of that very process, which may be a zombie.
func (s *Snapshot) Find(id proc.Identity) (proc.Info, bool) {
	info, found := s.rows[id.PID]
	return info, found && id.PID > 0 && proc.SameBirth(info.Birth, id.Birth)
}
