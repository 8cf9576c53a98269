package orphans

import (
	"testing"

	"github.com/diewith/diewith/internal/sys/proc"
	"github.com/diewith/diewith/internal/sys/snapshot"
)

func TestAChildInAnotherSessionShowsAdoption(t *testing.T) {
	const parent, leader, between, child = 20, 21, 22, 23
	// These are born within one tick of the clock, so their ages say nothing.
	row := func(pid, ppid, session int) proc.Info {
		return proc.Info{Identity: proc.Identity{PID: pid, Birth: 7}, PPID: ppid, SID: session}
	}
	visitor := row(leader, 1, leader)
	visitor.Birth++
	for name, c := range map[string]struct {
		rows    []proc.Info
		adopted bool
	}{
		"the leader is gone":                    {[]proc.Info{row(parent, 1, parent)}, true},
		"the leader is the parent's child":      {[]proc.Info{row(parent, 1, parent), row(leader, parent, leader)}, true},
		"the leader is the parent's grandchild": {[]proc.Info{row(parent, 1, parent), row(between, parent, parent), row(leader, between, leader)}, true},
		"the leader has entered a container":    {[]proc.Info{row(parent, 1, parent), visitor}, true},
		"the parent never started a session":    {[]proc.Info{row(parent, 1, 1), row(leader, 1, leader)}, true},
		"the parent has left that session":      {[]proc.Info{row(parent, leader, parent), row(leader, 1, leader)}, false},
		"the parent has left, and is an orphan": {[]proc.Info{row(parent, 1, parent), row(leader, 1, leader)}, false},
	} {
		m := machine{Snapshot: &snapshot.Snapshot{}}
		m.Load(append(c.rows, row(child, parent, leader)))
		if got := m.forkedByAnother(m.At(child), m.At(parent)); got != c.adopted {
			t.Errorf("%s: adopted is %t", name, got)
		}
	}
}
