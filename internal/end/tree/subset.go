package tree

import (
	"maps"
	"slices"

	"github.com/diewith/diewith/internal/sys/proc"
)

// Subset finds some chosen processes, and whatever they start, among those that another
// finder has proved. A job's shape is lost as its processes die, so it remembers them.
type Subset struct {
	// Excludes, if set, keeps a process out although a member has started it.
	Excludes func(proc.Info) bool

	whole  Finder
	system System
	// members maps each to the last walk that met it.
	members map[proc.Identity]int
	walks   int
	// scopes holds the groups and sessions that contain only members. A process that starts and loses
	// its parent between two scans is recognised by being in one of them.
	scopes map[scope]bool
}

// NewSubset returns the finder for processes of a run, whose own finder is whole.
func NewSubset(system System, whole Finder, chosen []proc.Info) *Subset {
	s := &Subset{system: system, whole: whole, members: map[proc.Identity]int{}}
	s.Add(chosen...)
	return s
}

// NewLooseSubset returns the finder for processes that are in no run.
func NewLooseSubset(table *Table, chosen []proc.Info) *Subset {
	tracked := Track(Signature{}, table)
	s := NewSubset(table.system(), tracked, chosen)
	// These numbers only say where to look. Walk compares the identities.
	tracked.Contained = func() (pids []int) {
		for member := range s.members {
			pids = append(pids, member.PID)
		}
		return pids
	}
	return s
}

// Add makes more processes members.
func (s *Subset) Add(processes ...proc.Info) {
	for _, process := range processes {
		s.members[process.Identity] = s.walks
	}
}

// Has reports whether a process is a member.
func (s *Subset) Has(id proc.Identity) bool {
	_, found := s.members[id]
	return found
}

// Walk implements Finder. The rest of the run goes on, and may never be steady. So a walk counts as
// steady if it found every member that the last walk knew of.
func (s *Subset) Walk(visit func(*Member)) (steady bool) {
	s.walks++
	var ours, others []scope
	s.whole.Walk(func(member *Member) {
		if member.Parent != nil && !s.Has(member.Parent.Info().Identity) {
			member.Parent = nil // it must not be left to a parent that is not being stopped
		}
		row := member.Info()
		inScope := slices.ContainsFunc(scopesOf(row), func(c scope) bool { return s.scopes[c] })
		if !s.Has(row.Identity) && (member.Parent == nil && !inScope || s.Excludes != nil && s.Excludes(row)) {
			others = append(others, scopesOf(row)...)
			return
		}
		s.members[row.Identity], ours = s.walks, append(ours, scopesOf(row)...)
		visit(member)
	})
	if s.scopes == nil {
		s.scopes = exclusive(ours, others)
	}
	steady = true
	maps.DeleteFunc(s.members, func(id proc.Identity, met int) bool {
		steady = steady && met == s.walks
		return met != s.walks && id.GoneBy(s.system.Read(id.PID))
	})
	return steady
}

func exclusive(ours, others []scope) map[scope]bool {
	scopes := map[scope]bool{}
	for _, s := range ours {
		scopes[s] = s.id > 0
	}
	for _, s := range others {
		delete(scopes, s)
	}
	return scopes
}

// System returns the system that the members run on.
func (s *Subset) System() System { return s.system }
