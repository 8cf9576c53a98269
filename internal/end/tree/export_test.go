package tree

import (
	"time"

	"github.com/diewith/diewith/internal/sys/proc"
)

// These let a test hand a check the stale facts that otherwise only a race would.

func Prove(pid int, parent *Member) (member *Member, current bool) {
	members, current := prove(Kernel(), []int{pid}, parent)
	return append(members, nil)[0], current
}

func Descendant(info proc.Info) *Member {
	return &Member{pid: info.PID, proof: sameDescent{}, info: info, infoRead: true}
}

func InSession(pid, session int) *Member { return &Member{pid: pid, proof: inSession(session)} }

func Probed(first, outerSession int) Finder { return newProbed(first, outerSession) }

func GroupKnownBy(id int, member proc.Identity) *Group {
	return &Group{id: id, known: []proc.Identity{member}}
}

func (e *Ender) AgeReaders(gap time.Duration) {
	for _, known := range e.readers.byPID {
		known.active -= gap
	}
}
