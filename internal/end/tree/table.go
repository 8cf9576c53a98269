package tree

import (
	"cmp"
	"errors"
	"math"
	"os"
	"slices"
	"time"

	"github.com/diewith/diewith/internal/sys/proc"
	"github.com/diewith/diewith/internal/sys/snapshot"
)

// Table adds to a reading of the process table what finding a run takes. Many runs can
// share one, so that the cost of a sweep grows with the machine only once.
type Table struct {
	snapshot.Snapshot
	// System is nil for the Kernel.
	System System

	// since is the birth of the oldest run. No older process is a member, so the
	// environments of those are not read.
	since proc.Birth
	// partial lets a reading leave those out.
	partial bool
	// single says that there is one run, so whoever adopts its orphans is older.
	single bool

	byScope   map[scope][]int
	byLineage map[proc.Lineage][]int
	byRun     map[string][]int
	// markers has this reading's environments, and earlier those of the last.
	markers, earlier map[proc.Identity]marker
	// blanks counts the readings in a row that met a new process with no
	// environment, which is how one looks in the middle of an exec.
	blanks int
	err    error
	// readAt is when the last reading was finished.
	readAt time.Duration
}

// marker is what a process's environment says about it.
type marker struct {
	runs []string
	// blank says that there was none to read, and refused that we may not. hidden says
	// either, or that the process has overwritten it with a title.
	blank, refused, hidden bool
}

// NoRuns is the birth of the oldest run where there is none.
const NoRuns = proc.Birth(math.MaxUint64)

// NewTable returns a table for one run that was born at since, or for several that
// are no older. It is empty until Refresh.
func NewTable(since proc.Birth) *Table { return &Table{since: since, partial: true} }

func (s *Table) system() System { return cmp.Or(s.System, Kernel()) }

// ReadAll reads the whole table, for runs born no earlier than since. So does Refresh from then on.
func (s *Table) ReadAll(since proc.Birth) error {
	s.since, s.partial = since, false
	return s.Refresh()
}

// Refresh reads the table again. After an error, scans find nothing and are
// not steady.
func (s *Table) Refresh() error {
	var (
		oldest proc.Birth
		table  []proc.Info
	)
	if s.partial {
		oldest = s.since
	}
	table, s.err = s.system().TableSince(oldest)
	s.load(table)
	s.readAt = s.system().Now()
	return s.err
}

// Freshen is Refresh, unless the table was read a moment ago.
func (s *Table) Freshen() error {
	const moment = 50 * time.Millisecond
	if s.system().Now()-s.readAt < moment {
		return s.err
	}
	return s.Refresh()
}

func (s *Table) load(table []proc.Info) {
	slices.SortFunc(table, proc.ByAge)
	nameLeaderlessSessions(table, &s.Snapshot)
	s.Load(table)
	s.earlier, s.markers = s.markers, make(map[proc.Identity]marker, len(s.markers))
	s.byScope, s.byLineage, s.byRun = nil, map[proc.Lineage][]int{}, map[string][]int{}
	blanks, now := 0, s.system().Mark()
	for _, info := range table {
		if s.index(info) && now.Age(info.Identity) < settleTime {
			blanks = s.blanks + 1
		}
	}
	s.blanks = blanks
}

// inScope lists the processes of a session or a group.
func (s *Table) inScope(c scope) []int {
	if s.byScope == nil {
		s.byScope = map[scope][]int{}
		for _, info := range s.Rows {
			for _, c := range scopesOf(info) {
				s.byScope[c] = append(s.byScope[c], info.PID)
			}
		}
	}
	return s.byScope[c]
}

// index reports whether the process's environment was blank.
func (s *Table) index(info proc.Info) (blank bool) {
	for _, parent := range keysOf(info.Lineage.ParentID, info.Lineage.ParentVersion) {
		s.byLineage[parent] = append(s.byLineage[parent], info.PID)
	}
	if info.Birth < s.since || s.parentDecides(info) {
		return false
	}
	found := s.markerOf(info)
	for _, run := range found.runs {
		s.byRun[run] = append(s.byRun[run], info.PID)
	}
	return found.blank
}

// parentDecides saves reading most environments. A process whose parent started
// during the run is a member if that parent is, and the parent's environment, or
// an ancestor's, has been read unless it is hidden.
func (s *Table) parentDecides(info proc.Info) bool {
	parent, found := s.Row(info.PPID)
	theirs := s.markers[parent.Identity]
	return s.single && found && parent.Birth > s.since && !theirs.blank && !theirs.refused
}

func (s *Table) markerOf(info proc.Info) marker {
	found, known := s.markers[info.Identity]
	if known {
		return found
	}
	// An exec may since have shown what was hidden.
	if found, known = s.earlier[info.Identity]; !known || found.blank || found.refused {
		found = s.readMarker(info)
	}
	s.markers[info.Identity] = found
	return found
}

func (s *Table) readMarker(info proc.Info) marker {
	if info.Zombie {
		return marker{}
	}
	environment, err := s.system().Environ(info.PID)
	if errors.Is(err, os.ErrPermission) || errors.Is(err, proc.ErrGone) {
		return marker{refused: true, hidden: true}
	}
	// In the middle of an exec Linux gives nothing, and the others an error.
	blank := len(environment) == 0
	return marker{runs: RunsIn(environment), blank: blank, hidden: blank || IsOverwritten(environment)}
}

// steady is false while an exec may be hiding a marker, but not for long, since
// on a busy machine some stranger's always is.
func (s *Table) steady() bool { return s.blanks == 0 || s.blanks > 10 }
