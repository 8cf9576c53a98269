package guard

import (
	"context"
	"maps"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/end/drive"
	"github.com/diewith/diewith/internal/end/tree"
	"github.com/diewith/diewith/internal/format/eventlog"
	"github.com/diewith/diewith/internal/sys/proc"
)

// registered is a group that the host has asked us to end.
type registered struct {
	*tree.Group
	// scans counts the scans of the stop so far, and empty the latest ones in a
	// row that found no live process in the group.
	scans, empty int
}

// liveByGroup returns the live processes of each group, or nil if the process
// table is unreadable.
func liveByGroup() map[int][]proc.Info {
	rows, err := proc.Table()
	if err != nil {
		return nil
	}
	groups := map[int][]proc.Info{}
	for _, row := range rows {
		if !row.Zombie {
			groups[row.PGID] = append(groups[row.PGID], row)
		}
	}
	return groups
}

// end ends the registered groups, and says which it had to leave.
func (g *guard) end(grace time.Duration) {
	driver := drive.New(drive.Default(grace), drive.Subject{Finder: g, Command: tree.Gone{}})
	drive.End(context.Background(), func() {}, driver)
	driver.Ender.Each(func(group *tree.Member) {
		reason := "SIGKILL has not ended it"
		if driver.Ender.Denied(group) {
			reason = "this user may not signal it"
		}
		g.left(-group.PID(), reason)
	})
}

func (g *guard) left(id int, reason string) {
	g.log.Logf(eventlog.Notice, "left", id, "left process group %d: %s", id, reason)
}

// Walk makes the guard a tree.Finder whose members are whole groups. It forgets
// those that it is done with.
func (g *guard) Walk(visit func(*tree.Member)) (steady bool) {
	if len(g.groups) == 0 {
		return true
	}
	live := liveByGroup()
	for _, id := range slices.Sorted(maps.Keys(g.groups)) {
		group := g.groups[id]
		group.scans++
		if group.scans > 1 && live != nil && len(live[id]) == 0 {
			group.empty++
		} else {
			group.empty = 0
		}
		switch member := group.Prove(live[id]); {
		case group.Vacant():
		case member == nil:
			// The table is a little old, and may show processes that have just died.
			if live == nil || slices.ContainsFunc(live[id], func(info proc.Info) bool { return !info.Gone() }) {
				g.left(id, "nothing proves that it is still the group that was registered")
			}
		case group.empty >= 2:
			// Only zombies are left, unless the table has missed a process that
			// keeps forking. A last SIGKILL covers that.
			_ = member.Signal(unix.SIGKILL)
		default:
			visit(member)
			continue
		}
		g.drop(id)
	}
	return true
}
