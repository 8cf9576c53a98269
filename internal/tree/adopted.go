package tree

import (
	"os"

	"github.com/diewith/diewith/internal/proc"
)

// Descendants returns the finder for a subreaper whose descendants all belong
// to the run. They are our children and theirs, so nothing can hide. outerSession
// is the session that the run started in.
func Descendants(outerSession int) Finder {
	if proc.Check() != nil {
		return newProbed(os.Getpid(), outerSession)
	}
	return adopted{}
}

type adopted struct{}

// wideLevel is the size from which a level's dying members are not asked for
// their children. That would take longer than their deaths do, and a later walk
// finds what they leave or keep.
const wideLevel = 64

// Walk goes level by level. By the time it lists a level's children, the
// signals that visit sent have ended many of the parents, and their orphans are
// our own children, which need no proof.
func (adopted) Walk(visit func(*Member)) (calm bool) {
	family, err := proc.NewFamily()
	if err != nil {
		return false
	}
	calm = true
	var level, next []*Member
	admit := func(pids []int, parent *Member) {
		for _, pid := range pids {
			member, steady := prove(pid, parent)
			calm = calm && steady
			if member != nil {
				visit(member)
				next = append(next, member)
			}
		}
	}
	admit(family.Own(), nil)
	for len(next) > 0 {
		level, next = next, nil
		for _, parent := range level {
			if parent.dying && len(level) > wideLevel {
				calm = false
				continue
			}
			if parent.pinned {
				if _, exited := childState(parent.PID); exited {
					calm = false
					continue
				}
			}
			admit(family.Children(parent.PID), parent)
		}
	}
	return calm
}

// prove returns the member that pid is, if it is a live child of ours or of
// parent. steady is false if the listing that named it is out of date.
func prove(pid int, parent *Member) (member *Member, steady bool) {
	if ours, exited := childState(pid); exited {
		return nil, false
	} else if ours {
		return Child(pid), parent == nil
	}
	if parent == nil {
		return nil, false
	}
	info, err := proc.Read(pid)
	// The parent is checked last: if its number still means the same process,
	// then it did when the child's row was read.
	if err != nil || info.PPID != parent.PID || !parent.unchanged() {
		return nil, false
	}
	if info.Zombie {
		return nil, true // a parent that never reaps is no sign of movement
	}
	return &Member{PID: pid, Parent: parent, byDescent: true, info: info, infoRead: true}, true
}
