package tree

import "github.com/diewith/diewith/internal/sys/proc"

// lineage remembers the numbers by which macOS names a process's parent. They
// are never reused, so they prove descent after that parent has gone.
type lineage struct {
	// root is never forgotten, as it may be gone before the first reading.
	root proc.Lineage
	// lastSeen has the reading in which each member last had these numbers.
	lastSeen map[proc.Lineage]int
}

func (l *lineage) remember(member proc.Lineage, reading int) {
	if member.ID == 0 {
		return
	}
	if l.lastSeen == nil {
		l.lastSeen = map[proc.Lineage]int{}
	}
	l.lastSeen[member] = reading
}

// recall lists the members whose children may not have been seen yet. A process
// forks no more once it has gone, so a few readings later it can be forgotten.
func (l *lineage) recall(reading int) []proc.Lineage {
	const keptFor = 4
	parents := []proc.Lineage{l.root}
	for member, seen := range l.lastSeen {
		parents = append(parents, member)
		if reading-seen >= keptFor {
			delete(l.lastSeen, member)
		}
	}
	return parents
}

// keysOf returns an index key for each of the numbers that is known.
func keysOf(id uint64, version uint32) (keys []proc.Lineage) {
	if id != 0 {
		keys = append(keys, proc.Lineage{ID: id})
	}
	if version != 0 {
		keys = append(keys, proc.Lineage{Version: version})
	}
	return keys
}

// forkedBy lists the processes that name this one as the parent that forked them.
func (t *Table) forkedBy(parent proc.Lineage) (pids []int) {
	for _, key := range keysOf(parent.ID, parent.Version) {
		pids = append(pids, t.byLineage[key]...)
	}
	return pids
}
