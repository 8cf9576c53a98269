package tree

import (
	"cmp"
	"errors"
	"math"
	"os"
	"time"

	"github.com/diewith/diewith/internal/sys/proc"
	"github.com/diewith/diewith/internal/sys/snapshot"
)

// Table is a reading of the process table, with the indexes that are needed to find a run's processes
// in it. Many runs can share a Table, so a sweep reads the machine's processes only once.
type Table struct {
	snapshot.Snapshot
	// System is nil for the Kernel.
	System System

	// since is the birth of the oldest run. No older process is a member, so the
	// environments of those are not read.
	since proc.Birth
	// oldestRead is the birth of the oldest process that Refresh reads. Older rows stay as they are.
	oldestRead proc.Birth
	// single says that the table serves one run. A process that adopts that run's orphans is then
	// older than the run.
	single bool

	byLineage map[proc.Lineage][]int
	// byScope and byRun are nil until they are first needed after a reading.
	byScope map[scope][]int
	byRun   map[string][]int
	// markers has what the environments said at this reading, and earlier what they said at the last.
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
	// blank says that the environment was empty, and refused that we may not read it. hidden is set in
	// both cases, and also if the process has overwritten its environment with a title.
	blank, refused, hidden bool
}

// NoRuns is the birth of the oldest run where there is none.
const NoRuns = proc.Birth(math.MaxUint64)

// NewTable returns a table for one run that was born at since, or for several that
// are no older. It is empty until Refresh.
func NewTable(since proc.Birth) *Table { return &Table{since: since, oldestRead: since} }

func (t *Table) system() System { return cmp.Or(t.System, Kernel()) }

// ReadAll reads the whole table, for runs born no earlier than since. So does Refresh from then on.
func (t *Table) ReadAll(since proc.Birth) error {
	t.since, t.oldestRead = since, 0
	return t.Refresh()
}

// Narrow has Refresh read only what can belong to a run, or descend from a process with that birth.
func (t *Table) Narrow(birth proc.Birth) { t.oldestRead = min(birth, t.since) }

// Refresh reads the table again. After an error, scans find nothing and are
// not steady.
func (t *Table) Refresh() error {
	var table []proc.Info
	table, t.err = t.system().TableSince(t.oldestRead)
	reread := make(map[int]bool, len(table))
	for _, row := range table {
		reread[row.PID] = true
	}
	for _, row := range t.Rows {
		if row.Birth < t.oldestRead && !row.Zombie && !reread[row.PID] {
			table = append(table, row)
		}
	}
	t.load(table)
	t.readAt = t.system().Now()
	return t.err
}

// Freshen is Refresh, unless the table was read a moment ago.
func (t *Table) Freshen() error {
	const moment = 50 * time.Millisecond
	if t.system().Now()-t.readAt < moment {
		return t.err
	}
	return t.Refresh()
}

func (t *Table) load(table []proc.Info) {
	t.Load(table)
	t.byScope, t.byRun, t.byLineage = nil, nil, map[proc.Lineage][]int{}
	for _, info := range table {
		for _, parent := range keysOf(info.Lineage.ParentID, info.Lineage.ParentVersion) {
			t.byLineage[parent] = append(t.byLineage[parent], info.PID)
		}
	}
}

// inScope lists the processes of a session or a group.
func (t *Table) inScope(c scope) []int {
	if t.byScope == nil {
		t.byScope = map[scope][]int{}
		for _, info := range t.Rows {
			for _, c := range scopesOf(info) {
				t.byScope[c] = append(t.byScope[c], info.PID)
			}
		}
	}
	return t.byScope[c]
}

// markedWith lists the processes whose environment names a run. None is read for the run "".
func (t *Table) markedWith(run string) []int {
	if run == "" || t.byRun != nil {
		return t.byRun[run]
	}
	t.earlier, t.markers, t.byRun = t.markers, make(map[proc.Identity]marker, len(t.markers)), map[string][]int{}
	blanks, now := 0, t.system().Mark()
	for _, info := range t.Rows {
		if info.Birth < t.since || t.parentDecides(info) {
			continue
		}
		found := t.markerOf(info)
		for _, id := range found.runs {
			t.byRun[id] = append(t.byRun[id], info.PID)
		}
		if found.blank && now.Age(info.Identity) < settleTime {
			blanks = t.blanks + 1
		}
	}
	t.blanks = blanks
	return t.byRun[run]
}

// parentDecides saves reading most environments. A process whose parent started
// during the run is a member if that parent is, and the parent's environment, or
// an ancestor's, has been read unless it is hidden.
func (t *Table) parentDecides(info proc.Info) bool {
	parent, found := t.Row(info.PPID)
	theirs := t.markers[parent.Identity]
	return t.single && found && parent.Birth > t.since && !theirs.blank && !theirs.refused
}

func (t *Table) markerOf(info proc.Info) marker {
	found, known := t.markers[info.Identity]
	if known {
		return found
	}
	// An exec may since have shown what was hidden.
	found, known = t.earlier[info.Identity]
	if !known || found.blank || found.refused {
		found = t.readMarker(info)
	}
	t.markers[info.Identity] = found
	return found
}

func (t *Table) readMarker(info proc.Info) marker {
	if info.Zombie {
		return marker{}
	}
	environment, err := t.system().Environ(info.PID)
	if errors.Is(err, os.ErrPermission) || errors.Is(err, proc.ErrGone) {
		return marker{refused: true, hidden: true}
	}
	// In the middle of an exec Linux gives nothing, and the others an error.
	blank := len(environment) == 0
	return marker{runs: RunsIn(environment), blank: blank, hidden: blank || IsOverwritten(environment)}
}

// steady is false while a process in the middle of an exec may be hiding its marker. It gives up after
// ten readings, because on a busy machine some stranger is always in an exec.
func (t *Table) steady() bool { return t.byRun == nil || t.blanks == 0 || t.blanks > 10 }
