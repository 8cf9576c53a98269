package tree

import (
	"os"

	"github.com/diewith/diewith/internal/sys/proc"
)

// Descendants returns the finder for a subreaper whose descendants all belong
// to the run. They are our children and theirs, so nothing can hide. outerSession
// is the session that the run started in.
func Descendants(outerSession int) Finder { return &adopted{outerSession: outerSession} }

type adopted struct {
	outerSession int
	// probed takes over where the process table cannot be read.
	probed *probed
	// family is that of the last scan.
	family *proc.Family
}

func (a *adopted) reaped(pid int) {
	if a.probed != nil {
		a.probed.recent = pid
	}
}

// WideLevel is the size from which a level's dying members are not asked for
// their children. That would take longer than their deaths do, and a later scan
// finds what they leave or keep.
const WideLevel = 64

// Walk goes level by level. By the time it lists a level's children, the
// signals that visit sent have ended many of the parents, and their orphans are
// our own children, which need no proof.
func (a *adopted) Walk(visit func(*Member)) (steady bool) {
	if proc.Check() != nil {
		if a.probed == nil {
			a.probed = newProbed(os.Getpid(), a.outerSession)
		}
		return a.probed.Walk(visit)
	}
	family, err := a.family.Next()
	if err != nil {
		return false
	}
	a.family, steady = family, true
	var level, next []*Member
	ended := false
	admit := func(pids []int, parent *Member) {
		for _, pid := range pids {
			if ended {
				return
			}
			member, current := prove(pid, parent)
			steady = steady && current
			if member != nil {
				if len(pids) > WideLevel {
					member.lastOfCrowd = pids[len(pids)-1]
				}
				visit(member)
				next, ended = append(next, member), member.endsWalk
			}
		}
	}
	admit(family.Own(), nil)
	for len(next) > 0 {
		level, next = next, nil
		for _, parent := range level {
			if parent.leftToParent || ended {
				continue
			}
			if parent.dying && len(level) > WideLevel {
				steady = false
				continue
			}
			if _, ours := parent.proof.(unreaped); ours {
				if _, exited := childState(parent.pid); exited {
					steady = false
					continue
				}
			}
			admit(family.Children(parent.pid), parent)
		}
	}
	return steady && !ended
}

// prove returns the member that pid is, if it is a live child of ours or of
// parent. current is false if the listing that named it is out of date.
func prove(pid int, parent *Member) (member *Member, current bool) {
	if ours, exited := childState(pid); exited {
		return nil, false
	} else if ours {
		return ownChild(pid), parent == nil
	}
	if parent == nil {
		return nil, false
	}
	info, err := proc.Read(pid)
	// The parent is checked last: if its number still means the same process,
	// then it did when the child's row was read.
	if err != nil || info.PPID != parent.pid || !parent.proof.holds(parent) {
		return nil, false
	}
	if info.Zombie {
		return nil, true // its parent may never reap it, so this is no change
	}
	member = memberOf(info, parent)
	member.proof = sameDescent{}
	return member, true
}

// sameDescent is sameBirth for a process that was proved by being a member's
// child. Linux counts start times in ticks of 10 ms, and a stranger that got the
// PID within the same tick still has another parent.
type sameDescent struct{}

func (sameDescent) holds(m *Member) bool {
	now, err := proc.Read(m.pid)
	return err == nil && !now.Zombie && now.Is(m.info.Identity) && (now.PPID == m.info.PPID || now.PPID == os.Getpid())
}
