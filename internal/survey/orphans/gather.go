package orphans

import (
	"cmp"
	"errors"
	"os"
	"slices"

	"github.com/diewith/diewith/internal/end/agents"
	"github.com/diewith/diewith/internal/sys/inspect"
	"github.com/diewith/diewith/internal/sys/peers"
	"github.com/diewith/diewith/internal/sys/proc"
)

// gather returns the evidence about this user's adopted processes, oldest first.
func (m *machine) gather() (adopted []*process, _ error) {
	user := os.Getuid()
	// The walk below is not shared among processors, so what it will ask of each orphan is read first.
	orphans := slices.DeleteFunc(slices.Clone(m.Rows), func(row proc.Info) bool { return row.Zombie || !m.adopted(row) })
	proc.InParallel(len(orphans), func(i int) {
		if m.Owner(orphans[i]) == user {
			m.outputOf(orphans[i])
		}
	})
	var visit func(row proc.Info, parent *process)
	visit = func(row proc.Info, parent *process) {
		var p *process
		switch {
		case row.Zombie || m.endsByItsRun(row.PID):
		case parent != nil && !m.adopted(row):
			p = &process{Info: row, parent: parent, kept: parent.kept}
			parent.children = append(parent.children, p)
		case m.adopted(row) && m.Owner(row) == user && m.whyInUse(row) == "":
			p = &process{Info: row, adopter: m.At(row.PPID), kept: m.kept(row)}
			adopted = append(adopted, p)
		}
		for _, child := range m.Children(row.PID) {
			visit(child, p)
		}
	}
	for _, top := range m.Tops {
		visit(top, nil)
	}
	sortByAge(adopted)
	failures := make([]error, len(adopted))
	proc.InParallel(len(adopted), func(i int) { failures[i] = m.examine(adopted[i]) })
	return adopted, cmp.Or(failures...)
}

// examine fills in the evidence about an adopted process and its descendants.
func (m *machine) examine(top *process) error {
	if err := m.readDescriptors(top); err != nil {
		return err
	}
	// Only a process whose stdout is broken, or is a pipe, can be abandoned or be a stage of a
	// pipeline. The descendants of any other, such as a tmux server, matter only if it turns out to be
	// a suspect.
	output := top.stream(stdout)
	mayBeDivided := output.PeerGone || output.Near.Kind == peers.Pipe
	family := top.family()
	for _, p := range family {
		var env environment
		if mayBeDivided || p.SID == top.SID {
			env = m.environmentOf(p.Info)
		}
		p.signs, p.origins = m.signsOf(p.Info, env), m.originsOf(p.Info, env)
		if mayBeDivided || p == top {
			_, p.directoryDeleted = inspect.DirectoryOf(m.Snapshot, p.Info)
		}
	}
	top.signs.Adopted = true
	top.signs.InService = len(witness(family).origins) == 0 && m.inService(top.Info)
	top.runsScript = top.signs.LeadsSession && agents.IsShell(top.Name) && scripts.Of(m.Snapshot, top.Info)

	v := pipeline{top}.byStreams(nil)
	v.bySurroundings(family)
	if !mayBeDivided && v.state == Detached {
		return nil
	}
	for _, p := range family[1:] {
		if err := m.readDescriptors(p); err != nil {
			return err
		}
	}
	return m.readSockets(family)
}

func (m *machine) readDescriptors(p *process) (err error) {
	p.descriptors, err = m.descriptorsOf(p.Info)
	p.hidden = errors.Is(err, peers.ErrHidden)
	if p.hidden {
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
