package tree

import (
	"errors"
	"os"
	"slices"

	"github.com/diewith/diewith/internal/sys/proc"
)

// Snapshot is an indexed reading of the process table. Many runs can share one,
// so that the cost of a sweep grows with the machine only once.
type Snapshot struct {
	// NoMarkers saves reading the environments, where no tree is a run.
	NoMarkers bool

	// since is the birth of the oldest run; no older process is a member.
	since proc.Birth
	// single says that there is one run, so whoever adopts its orphans is older.
	single bool

	// readings counts the calls to Refresh.
	readings  int
	rows      map[int]proc.Info
	children  map[int][]int
	byScope   map[scope][]int
	byLineage map[proc.Lineage][]int
	byRun     map[string][]int
	// markers has this reading's environments, and earlier those of the last.
	markers, earlier map[proc.Identity]marker
	// blanks counts the readings in a row that met a new process with no
	// environment, which is how one looks in the middle of an exec.
	blanks int
	err    error
}

// marker is what a process's environment says about it.
type marker struct {
	runs []string
	// blank says that there was none to read, and refused that we may not. hidden says
	// either, or that the process has overwritten it with a title.
	blank, refused, hidden bool
}

// NewSnapshot returns a snapshot for runs born no earlier than since. It is
// empty until Refresh.
func NewSnapshot(since proc.Birth) *Snapshot { return &Snapshot{since: since} }

// Refresh reads the table again. After an error, scans find nothing and are
// not steady.
func (s *Snapshot) Refresh() error {
	s.readings++
	s.earlier, s.markers = s.markers, map[proc.Identity]marker{}
	var table []proc.Info
	table, s.err = proc.TableSince(s.since)
	s.load(table)
	return s.err
}

// Load is Refresh from a table that the caller has read, for runs born no earlier
// than since. It sorts the table, oldest first.
func (s *Snapshot) Load(table []proc.Info, since proc.Birth) {
	s.readings++
	s.earlier, s.markers = s.markers, make(map[proc.Identity]marker, len(s.markers))
	s.since, s.err = since, nil
	s.load(table)
}

func (s *Snapshot) load(table []proc.Info) {
	// Parents come first, so that what is known of them is known for their children.
	slices.SortFunc(table, byAge)
	nameLeaderlessSessions(table, s.rows)
	s.rows, s.children = make(map[int]proc.Info, len(table)), map[int][]int{}
	s.byScope, s.byLineage, s.byRun = map[scope][]int{}, map[proc.Lineage][]int{}, map[string][]int{}
	blanks := 0
	for _, info := range table {
		if s.rows[info.PID] = info; info.Birth >= s.since && s.index(info) && info.Age() < settleTime {
			blanks = s.blanks + 1
		}
	}
	s.blanks = blanks
}

// index reports whether the process's environment was blank.
func (s *Snapshot) index(info proc.Info) (blank bool) {
	s.children[info.PPID] = append(s.children[info.PPID], info.PID)
	for _, c := range scopesOf(info) {
		s.byScope[c] = append(s.byScope[c], info.PID)
	}
	for _, parent := range keysOf(info.Lineage.ParentID, info.Lineage.ParentVersion) {
		s.byLineage[parent] = append(s.byLineage[parent], info.PID)
	}
	if s.NoMarkers || s.parentDecides(info) {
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
func (s *Snapshot) parentDecides(info proc.Info) bool {
	parent, found := s.rows[info.PPID]
	theirs := s.markers[parent.Identity]
	return s.single && found && parent.Birth > s.since && !theirs.blank && !theirs.refused
}

func (s *Snapshot) markerOf(info proc.Info) marker {
	found, known := s.markers[info.Identity]
	if known {
		return found
	}
	// An exec may since have shown what was hidden.
	if found, known = s.earlier[info.Identity]; !known || found.blank || found.refused {
		found = readMarker(info)
	}
	s.markers[info.Identity] = found
	return found
}

func readMarker(info proc.Info) marker {
	if info.Zombie {
		return marker{}
	}
	environment, err := proc.Environ(info.PID)
	if errors.Is(err, os.ErrPermission) || errors.Is(err, proc.ErrGone) {
		return marker{refused: true, hidden: true}
	}
	// In the middle of an exec Linux gives nothing, and the others an error.
	blank := len(environment) == 0
	return marker{runs: RunsIn(environment), blank: blank, hidden: blank || IsOverwritten(environment)}
}

// steady is false while an exec may be hiding a marker, but not for long, since
// on a busy machine some stranger's always is.
func (s *Snapshot) steady() bool { return s.blanks == 0 || s.blanks > 10 }

// Find returns the row of that very process, which may be a zombie. It finds no
// zombie on OpenBSD and NetBSD, which withhold a zombie's start time.
func (s *Snapshot) Find(id proc.Identity) (proc.Info, bool) {
	info, found := s.rows[id.PID]
	return info, found && id.PID > 0 && !isUndated(info) && info.Is(id)
}

func isUndated(info proc.Info) bool { return info.Zombie && info.Birth == 0 }
