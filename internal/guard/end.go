package guard

import (
	"context"
	"errors"
	"maps"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/eventlog"
	"github.com/diewith/diewith/internal/proc"
	"github.com/diewith/diewith/internal/tree"
)

// end ends the registered groups, and says which it had to leave.
func (g *guard) end(grace time.Duration) {
	if len(g.groups) == 0 {
		return
	}
	tree.Drive(context.Background(), grace, tree.Judge{}, g.pass)
	for _, id := range slices.Sorted(maps.Keys(g.groups)) {
		reason := "SIGKILL has not ended it"
		if g.groups[id].denied {
			reason = "this user may not signal it"
		}
		g.left(id, reason)
	}
}

func (g *guard) left(id int, reason string) {
	g.log.Logf(eventlog.Notice, "left", id, "left process group %d: %s", id, reason)
}

// pass counts groups, not processes, and forgets those that it is done with.
func (g *guard) pass(kill bool) tree.Census {
	census := tree.Census{Calm: true}
	if len(g.groups) == 0 {
		return census
	}
	current := readTable()
	for id, group := range g.groups {
		// Signal 0 cannot tell a group of zombies from a live one. The table can,
		// but may miss a process that keeps forking; so it must say so twice, and
		// the group then gets a last SIGKILL all the same.
		unseen := current != nil && len(current[id]) == 0 && group.asked
		finished := unseen && group.unseen
		group.unseen = unseen
		if group.handle == nil && !group.prove(current[id]) {
			// The table is a little old, and may show members that have just died.
			lives := func(member proc.Info) bool { return !member.Gone() }
			if slices.ContainsFunc(current[id], lives) || current == nil && !group.vacant() {
				g.left(id, "nothing proves that it is still the group that was registered")
			}
			g.drop(id)
			continue
		}
		err := group.advance(kill || finished, &census)
		if group.denied = errors.Is(err, os.ErrPermission); finished || errors.Is(err, os.ErrProcessDone) {
			g.drop(id)
			continue
		}
		census.Live++
		if group.denied {
			census.Denied++
		}
	}
	return census
}

// advance sends the group what it is due.
func (g *group) advance(kill bool, census *tree.Census) error {
	switch {
	case kill:
		if !g.killed {
			census.Fresh++
		}
		g.killed = true
		return g.signal(unix.SIGKILL)
	case !g.asked:
		g.asked = true
		census.Fresh++
		if err := g.signal(unix.SIGTERM); err != nil {
			return err
		}
		return g.signal(unix.SIGCONT)
	}
	return g.signal(0)
}
