package tree

import (
	"slices"

	"github.com/diewith/diewith/internal/sys/proc"
)

// look is the tree as one walk found it. Signals wait until the walk is over, because a
// walk misses the children of a process that dies meanwhile.
type look struct {
	// members has parents first.
	members []*Member
	// steady is as for Finder.Walk.
	steady bool
}

func (e *Ender) look() look { return e.lookAnd(func(*Member) {}) }

// lookAnd walks the tree, unless Begin has just done so. It gives each member to found at once.
func (e *Ender) lookAnd(found func(*Member)) (l look) {
	if e.firstLook != nil {
		l, e.firstLook = *e.firstLook, nil
		l.steady = false // the command has had its signal since
		return l
	}
	met := map[int]bool{}
	l.steady = e.finder.Walk(func(member *Member) {
		if met[member.pid] { // it changed its parent during the walk
			return
		}
		met[member.pid], l.members = true, append(l.members, member)
		if member.Parent != nil {
			member.Parent.children = append(member.Parent.children, member)
		}
		found(member)
	})
	return l
}

// streams reads the member's descriptors, once in each look.
func (m *Member) streams() proc.Streams {
	if !m.heldRead && m.pid > 0 {
		m.held, m.heldRead = m.system().Streams(m.pid), true
	}
	return m.held
}

func (m *Member) pipes() []proc.Pipe { return m.streams().Pipes }

// pipesOf returns those of a member's pipes and sockets that were made inside the tree.
func (e *Ender) pipesOf(member *Member) []proc.Pipe {
	return slices.DeleteFunc(slices.Clone(member.pipes()), func(pipe proc.Pipe) bool { return e.inherited[pipe.ID] })
}

func (e *Ender) pipeAt(member *Member, fd int) (proc.Pipe, bool) {
	at := slices.IndexFunc(member.pipes(), func(pipe proc.Pipe) bool { return pipe.FD == fd })
	if at < 0 || e.inherited[member.pipes()[at].ID] {
		return proc.Pipe{}, false
	}
	return member.pipes()[at], true
}
