package choose

import (
	"cmp"
	"fmt"
	"os"
	"slices"

	"github.com/diewith/diewith/internal/end/agents"
	"github.com/diewith/diewith/internal/end/jobs"
	"github.com/diewith/diewith/internal/survey/runs"
	"github.com/diewith/diewith/internal/sys/inspect"
	"github.com/diewith/diewith/internal/sys/peers"
	"github.com/diewith/diewith/internal/sys/proc"
)

// machine is one look at the processes. The table is read only if a request needs it.
type machine struct {
	survey    *runs.Survey
	inspector inspect.Inspector

	// table is oldest first, and has no zombies.
	table []proc.Info
	rows  map[int]proc.Info
	// ours holds this process and its ancestors.
	ours map[int]bool
	// families has the jobs around each process group that has been asked about.
	families map[int]*jobs.Tree
	// nativeWindows is nil until a window has been asked about.
	nativeWindows peers.Sockets
}

func (m *machine) readTable() error {
	if m.rows != nil {
		return nil
	}
	table, err := proc.Table()
	if err != nil {
		return fmt.Errorf("%w: %w", ErrUnreadable, err)
	}
	m.table = slices.DeleteFunc(table, func(p proc.Info) bool { return p.Zombie })
	slices.SortFunc(m.table, func(a, b proc.Info) int { return cmp.Or(cmp.Compare(a.Birth, b.Birth), a.PID-b.PID) })
	m.rows, m.ours, m.families = make(map[int]proc.Info, len(table)), map[int]bool{}, map[int]*jobs.Tree{}
	for _, p := range m.table {
		m.rows[p.PID] = p
	}
	for pid := os.Getpid(); pid != 0 && !m.ours[pid]; pid = m.rows[pid].PPID {
		m.ours[pid] = true
	}
	return nil
}

// runOf returns the innermost run that a process is in, or nil.
func (m *machine) runOf(pid int) *runs.Run {
	if holding := m.survey.Holding([]int{pid}); len(holding) > 0 {
		return holding[len(holding)-1]
	}
	return nil
}

// jobsAround divides into jobs the processes that could share one with p: its process
// group, with their parents and descendants. Recognising agents among all the rest would
// cost a reading of every command line.
func (m *machine) jobsAround(p proc.Info) *jobs.Tree {
	if m.families[p.PGID] != nil {
		return m.families[p.PGID]
	}
	included := map[int]bool{}
	for before := -1; len(included) > before; { // a child can sort before its parent within one tick
		before = len(included)
		for _, other := range m.table {
			if other.PGID == p.PGID || included[other.PPID] {
				included[other.PID] = true
			}
		}
	}
	for _, other := range m.table {
		if other.PGID == p.PGID {
			included[other.PPID] = true
		}
	}
	family := slices.DeleteFunc(slices.Clone(m.table), func(other proc.Info) bool { return !included[other.PID] })
	m.families[p.PGID] = jobs.SplitAll(family, agents.Reader{})
	return m.families[p.PGID]
}

// hasWindow reports whether a process is connected to a display. A connection that its
// parent holds too was only inherited.
func (m *machine) hasWindow(p proc.Info) bool {
	if m.nativeWindows == nil {
		windows, _ := peers.Windows() // the person is shown the plan, or has a run's policy
		m.nativeWindows = append(peers.Sockets{}, windows...)
	}
	sockets, _ := m.inspector.Sockets(p.PID)
	if len(sockets) > 0 {
		parents, _ := m.inspector.Sockets(p.PPID)
		sockets = slices.DeleteFunc(sockets, func(own peers.SocketInfo) bool {
			return slices.ContainsFunc(parents, func(s peers.SocketInfo) bool { return s.ID == own.ID })
		})
	}
	_, uses := append(sockets, m.nativeWindows...).Uses()
	return uses[p.PID].Display != ""
}

// mayName reports whether a process is this user's. Root may name anyone's.
func mayName(pid int) bool {
	owner, err := proc.Owner(pid)
	return os.Geteuid() == 0 || err == nil && owner == os.Getuid()
}

// sharesNamespace reports whether a process sees the same ports ("net") or the same paths
// ("mnt") as we do. One in a container does not.
func sharesNamespace(pid int, kind string) bool {
	own, _ := os.Readlink("/proc/self/ns/" + kind)
	its, err := os.Readlink(fmt.Sprintf("/proc/%d/ns/%s", pid, kind))
	return err != nil || its == own
}
