package tree

import (
	"os"
	"slices"

	"github.com/diewith/diewith/internal/sys/proc"
)

// Descendants returns the finder for a subreaper whose descendants all belong
// to the run. They are our children and theirs, so nothing can hide. outerSession
// is the session that the run started in.
func Descendants(outerSession int) Finder { return DescendantsOn(Kernel(), outerSession) }

// DescendantsOn is Descendants on any system.
func DescendantsOn(system System, outerSession int) Finder {
	return &adopted{system: system, outerSession: outerSession}
}

type adopted struct {
	system       System
	outerSession int
	// probed takes over where the process table cannot be read.
	probed *probed
}

func (a *adopted) reaped(pid int) {
	if a.probed != nil {
		a.probed.recent = pid
	}
}

// Walk goes level by level.
func (a *adopted) Walk(visit func(*Member)) (steady bool) {
	if proc.Check() != nil {
		if a.probed == nil {
			a.probed = newProbed(os.Getpid(), a.outerSession)
		}
		return a.probed.Walk(visit)
	}
	family, err := a.system.Family()
	if err != nil {
		return false
	}
	steady = true
	var queue []*Member
	admit := func(pids []int, parent *Member) {
		members, current := prove(a.system, pids, parent)
		steady, queue = steady && current, append(queue, members...)
	}
	admit(family.Own(), nil)
	for len(queue) > 0 {
		parent := queue[0]
		queue = queue[1:]
		admit(family.Children(parent.pid), parent) // first, as the visitor may end the parent
		visit(parent)
	}
	return steady
}

// prove returns a Member for each PID that is a live child of ours, or of parent, which may be nil.
// current is false if the list of PIDs turns out to be out of date.
func prove(system System, pids []int, parent *Member) (members []*Member, current bool) {
	current = true
	for _, pid := range pids {
		ours, exited := system.ChildState(pid)
		if ours || parent == nil {
			current = current && ours && !exited && parent == nil
			if ours && !exited {
				members = append(members, ownChild(system, pid))
			}
			continue
		}
		info, err := system.Read(pid)
		switch {
		case err != nil || info.PPID != parent.pid:
			current = false
		case !info.Zombie: // its parent may never reap a zombie, so one is no change
			member := memberOf(system, info, parent)
			member.proof, members = sameDescent{}, append(members, member)
		}
	}
	// The parent is checked last: if its number still means the same process,
	// then it did when the children's rows were read.
	if len(members) > 0 && parent != nil && !parent.proof.holds(parent) {
		return slices.DeleteFunc(members, func(m *Member) bool { return m.Parent != nil }), false
	}
	return members, current
}

// sameDescent is sameBirth for a process that was proved by being a member's
// child. Linux counts start times in ticks of 10 ms, and a stranger that got the
// PID within the same tick still has another parent.
type sameDescent struct{}

func (sameDescent) holds(m *Member) bool {
	now, err := m.system().Read(m.pid)
	return err == nil && !now.Zombie && now.Is(m.info.Identity) && (now.PPID == m.info.PPID || now.PPID == m.system().Self())
}
