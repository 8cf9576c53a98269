package tree

import (
	"maps"
	"slices"

	"github.com/diewith/diewith/internal/sys/proc"
)

// Part finds some chosen processes, and whatever they start, among those that another
// finder has proved. A job's shape is lost as its processes die, so it remembers them.
type Part struct {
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

// NewPart returns the finder for processes of a run, whose own finder is whole.
func NewPart(system System, whole Finder, chosen []proc.Info) *Part {
	p := &Part{system: system, whole: whole, members: map[proc.Identity]int{}}
	p.Add(chosen...)
	return p
}

// NewLoosePart returns the finder for processes that are in no run.
func NewLoosePart(table *Table, chosen []proc.Info) *Part {
	tracked := Track(Evidence{}, table)
	p := NewPart(table.system(), tracked, chosen)
	// These numbers only say where to look. Walk compares the identities.
	tracked.Contained = func() (pids []int) {
		for member := range p.members {
			pids = append(pids, member.PID)
		}
		return pids
	}
	return p
}

// Add makes more processes members.
func (p *Part) Add(processes ...proc.Info) {
	for _, process := range processes {
		p.members[process.Identity] = p.walks
	}
}

// Has reports whether a process is a member.
func (p *Part) Has(id proc.Identity) bool {
	_, found := p.members[id]
	return found
}

// Walk implements Finder. The rest of the run goes on, and may never be steady. So a walk counts as
// steady if it found every member that the last walk knew of.
func (p *Part) Walk(visit func(*Member)) (steady bool) {
	p.walks++
	var ours, others []scope
	p.whole.Walk(func(member *Member) {
		if member.Parent != nil && !p.Has(member.Parent.Info().Identity) {
			member.Parent = nil // it must not be left to a parent that is not being stopped
		}
		row := member.Info()
		inScope := slices.ContainsFunc(scopesOf(row), func(s scope) bool { return p.scopes[s] })
		if !p.Has(row.Identity) && (member.Parent == nil && !inScope || p.Excludes != nil && p.Excludes(row)) {
			others = append(others, scopesOf(row)...)
			return
		}
		p.members[row.Identity], ours = p.walks, append(ours, scopesOf(row)...)
		visit(member)
	})
	if p.scopes == nil {
		p.scopes = exclusive(ours, others)
	}
	steady = true
	maps.DeleteFunc(p.members, func(id proc.Identity, met int) bool {
		steady = steady && met == p.walks
		return met != p.walks && isGone(p.system, id)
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
func (p *Part) System() System { return p.system }
