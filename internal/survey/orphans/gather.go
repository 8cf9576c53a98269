package orphans

import (
	"errors"
	"os"
	"slices"
	"syscall"

	"github.com/diewith/diewith/internal/sys/peers"
	"github.com/diewith/diewith/internal/sys/proc"
)

// gather returns the evidence about this user's adopted processes, oldest first.
func (m *machine) gather() (adopted []*process, _ error) {
	user := os.Getuid()
	var visit func(row proc.Info, parent *process)
	visit = func(row proc.Info, parent *process) {
		var p *process
		switch {
		case row.Zombie || m.endsByItsRun(row.PID):
		case parent != nil && !m.adopted(row):
			p = &process{Info: row, parent: parent, kept: parent.kept}
			parent.children = append(parent.children, p)
		case m.adopted(row) && m.owner(row) == user && m.whyInUse(row) == "":
			p = &process{Info: row, adopter: m.parent(row), kept: m.kept(row)}
			adopted = append(adopted, p)
		}
		for _, child := range m.children[row.PID] {
			visit(child, p)
		}
	}
	for _, top := range m.tops {
		visit(top, nil)
	}
	sortByAge(adopted)
	for _, top := range adopted {
		if err := m.examine(top); err != nil {
			return nil, err
		}
	}
	return adopted, nil
}

// examine fills in the evidence about an adopted process and its descendants.
func (m *machine) examine(top *process) error {
	if err := m.readDescriptors(top); err != nil {
		return err
	}
	// Only then can it be abandoned, or a stage of a pipeline. Otherwise, as with
	// a tmux server, its descendants' descriptors have no bearing.
	output := top.stream(stdout)
	mayBeDivided := output.PeerGone || output.Near.Kind == peers.Pipe
	family := top.family()
	for _, p := range family {
		activity := m.activityOf(p.Info)
		p.ignoresHangup = activity.Ignores(syscall.SIGHUP)
		p.inBackground = activity.Ignores(syscall.SIGINT) && activity.Ignores(syscall.SIGQUIT)
		if mayBeDivided || p.SID == top.SID {
			p.agents = m.agentsAbove(p.Info)
		}
		if mayBeDivided || p == top {
			p.directoryDeleted = m.directoryDeleted(p.Info)
			if err := m.readDescriptors(p); err != nil {
				return err
			}
		}
	}
	v := pipeline{top}.byStreams(nil)
	if v.bySurroundings(family); !mayBeDivided && v.state == Detached {
		return nil
	}
	return m.readSockets(family)
}

func (m *machine) readDescriptors(p *process) (err error) {
	p.descriptors, err = m.descriptorsOf(p.Info)
	if p.hidden = errors.Is(err, peers.ErrHidden); p.hidden {
		return nil
	}
	return err
}

// readSockets takes a whole family at once, as a sandbox's sockets are shared
// with the processes outside it.
func (m *machine) readSockets(family []*process) error {
	pids, byPID := make([]int, len(family)), make(map[int]*process, len(family))
	for i, p := range family {
		pids[i], byPID[p.PID] = p.PID, p
	}
	sockets, err := m.socketsUnder(family[0].Info, pids)
	for _, s := range sockets {
		if p := byPID[s.Holder]; p != nil {
			p.sockets = append(p.sockets, s)
		}
	}
	return err
}

// agentsAbove also says whether each still runs. A younger process with its PID
// is a stranger.
func (m *machine) agentsAbove(row proc.Info) []agent {
	agents := slices.Clone(m.agentsOf(row))
	for i, a := range agents {
		now, found := m.rows[a.pid]
		agents[i].alive = found && !now.Zombie && now.Birth <= row.Birth
	}
	return agents
}
