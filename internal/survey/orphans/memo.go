package orphans

import (
	"maps"

	"github.com/diewith/diewith/internal/sys/proc"
)

// memo holds one fact about each process that it has been asked of. The fact is
// read afresh when the process has been adopted or has changed its name.
type memo[T any] struct{ known map[memoKey]T }

type memoKey struct {
	proc.Identity
	parent int
	name   string
}

func keyOf(process proc.Info) memoKey { return memoKey{process.Identity, process.PPID, process.Name} }

func (m *memo[T]) of(process proc.Info, read func(proc.Info) T) T {
	fact, known := m.known[keyOf(process)]
	if !known {
		if fact = read(process); m.known == nil {
			m.known = map[memoKey]T{}
		}
		m.known[keyOf(process)] = fact
	}
	return fact
}

// age forgets the processes that are gone, and in each round a share of the rest:
// a fifth, or so few that reading them again stays cheap.
func (m *memo[T]) age(rows map[int]proc.Info, round int) {
	const shortestCycle, mostPerRound = 5, 50
	cycle := max(shortestCycle, len(m.known)/mostPerRound)
	maps.DeleteFunc(m.known, func(key memoKey, _ T) bool { return key.PID%cycle == round%cycle || keyOf(rows[key.PID]) != key })
}
