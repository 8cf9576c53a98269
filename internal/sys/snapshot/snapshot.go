// Package snapshot is the one way to look at the machine's processes as a whole. A
// [Snapshot] is one reading of the process table, and fetches each costly [Fact] about a
// process when that is first wanted.
package snapshot

import (
	"os"
	"slices"
	"sync"

	"github.com/diewith/diewith/internal/sys/proc"
)

// Snapshot is one reading of the process table. The zero value is empty.
type Snapshot struct {
	// Rows is oldest first, so a parent comes before its children. It has zombies too.
	Rows []proc.Info
	// Tops are the rows that have no parent among the others.
	Tops []proc.Info
	// ForShowing keeps facts from one Load to the next, and reads a few of them again each
	// time. Nothing may be ended on the evidence of such a snapshot.
	ForShowing bool

	index    map[int]int
	children map[int][]proc.Info
	// ours is nil until IsOurs has been asked.
	ours map[int]bool

	loads int

	factsLock sync.Mutex
	facts     map[any]memory
	// taken is the present, as of the first fact since the last Load.
	taken proc.Mark
}

// Load replaces the rows with those of a later reading, which it sorts.
func (s *Snapshot) Load(rows []proc.Info) {
	slices.SortFunc(rows, proc.ByAge)
	s.nameLeaderlessSessions(rows)
	s.Rows, s.Tops, s.ours, s.taken = rows, nil, nil, proc.Mark{}
	s.index, s.children = make(map[int]int, len(rows)), map[int][]proc.Info{}
	for i, row := range rows {
		s.index[row.PID] = i
	}
	for _, row := range rows {
		// The table is not read in one instant, so a parent's PID may have been reused.
		parent, found := s.Row(row.PPID)
		if !found {
			s.children[row.PPID] = append(s.children[row.PPID], row)
		}
		if found && parent.Birth <= row.Birth && parent.PID != row.PID {
			s.children[parent.PID] = append(s.children[parent.PID], row)
		} else {
			s.Tops = append(s.Tops, row)
		}
	}
	s.loads++
	for _, known := range s.facts {
		known.forget(s)
	}
}

// nameLeaderlessSessions gives back the session numbers that OpenBSD has stopped
// showing, where they follow from the last reading. The table has parents first.
func (s *Snapshot) nameLeaderlessSessions(table []proc.Info) {
	ofProcess, ofGroup := map[int]int{}, map[int]int{}
	for i := range table {
		info := &table[i]
		if info.SID != proc.Leaderless {
			continue
		}
		// A process that had left its session would be the living leader of a new one.
		if before := s.At(info.PID); before.Identity == info.Identity && before.SID > 0 {
			info.SID = before.SID
		} else if session, found := ofGroup[info.PGID]; found {
			info.SID = session
		} else if session, found := ofProcess[info.PPID]; found && info.PPID != 1 {
			info.SID = session
		} else {
			continue
		}
		ofProcess[info.PID], ofGroup[info.PGID] = info.SID, info.SID
	}
}

// Loads counts the readings so far.
func (s *Snapshot) Loads() int { return s.loads }

// Row returns the row with a PID.
func (s *Snapshot) Row(pid int) (proc.Info, bool) {
	at, found := s.index[pid]
	if !found {
		return proc.Info{}, false
	}
	return s.Rows[at], true
}

// At is Row for a caller that can use a row with nothing but the PID.
func (s *Snapshot) At(pid int) proc.Info {
	row, _ := s.Row(pid)
	row.PID = pid
	return row
}

// Find returns the row of that very process, which may be a zombie. It finds no
// zombie on OpenBSD and NetBSD, which withhold a zombie's start time.
func (s *Snapshot) Find(id proc.Identity) (proc.Info, bool) {
	row, found := s.Row(id.PID)
	return row, found && id.PID > 0 && !IsUndated(row) && row.Is(id)
}

// IsUndated reports whether a row is a zombie whose start time is withheld.
func IsUndated(row proc.Info) bool { return row.Zombie && row.Birth == 0 }

// IsAlive reports whether that very process was alive.
func (s *Snapshot) IsAlive(id proc.Identity) bool {
	row, found := s.Find(id)
	return found && !row.Zombie
}

// Children is oldest first.
func (s *Snapshot) Children(pid int) []proc.Info { return s.children[pid] }

// Zombies counts the children that a process has yet to reap.
func (s *Snapshot) Zombies(pid int) (count int) {
	for _, child := range s.children[pid] {
		if child.Zombie {
			count++
		}
	}
	return count
}

// Ancestors is nearest first.
func (s *Snapshot) Ancestors(process proc.Info) (chain []proc.Info) {
	// Reused PIDs could make a loop.
	for process.PPID != 0 && len(chain) <= len(s.Rows) {
		process = s.At(process.PPID)
		chain = append(chain, process)
	}
	return chain
}

// Descend visits a process, and its descendants as far as visit returns true. It passes
// over zombies.
func (s *Snapshot) Descend(process proc.Info, visit func(proc.Info) (further bool)) {
	if process.Zombie || visit(process) {
		for _, child := range s.children[process.PID] {
			s.Descend(child, visit)
		}
	}
}

// IsOurs reports whether a PID is this process's, or an ancestor's.
func (s *Snapshot) IsOurs(pid int) bool {
	if s.ours == nil {
		s.ours = map[int]bool{os.Getpid(): true}
		for _, ancestor := range s.Ancestors(s.At(os.Getpid())) {
			s.ours[ancestor.PID] = true
		}
	}
	return s.ours[pid]
}
