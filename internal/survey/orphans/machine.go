package orphans

import (
	"errors"
	"fmt"

	"github.com/diewith/diewith/internal/sys/inspect"
	"github.com/diewith/diewith/internal/sys/peers"
	"github.com/diewith/diewith/internal/sys/proc"
)

const stdin, stdout = 0, 1

// machine is what one survey has learned. Each fact is read when a verdict
// first depends on it, so that most processes cost only their row of the table.
type machine struct {
	*adoption
	*ledgerView
	inspector inspect.Inspector

	// hidden holds the processes of ours that lack a verdict for want of access.
	hidden map[int]bool
	// outputs holds each stdout that has been read.
	outputs map[int]peers.Stream
	// writers lists the processes that have each pipe or socket as their stdout.
	writers map[peers.Stream][]proc.Info
	// launched gives the writer of a stream that has a live launcher, if one does.
	launched map[peers.Stream]proc.Info
	// firstOfService holds the oldest process of each service, by manager.
	firstOfService map[int]map[string]int
}

func readMachine() (*machine, error) {
	// The table comes first, so that every run that it shows has a record.
	table, err := proc.Table()
	if err != nil {
		return nil, fmt.Errorf("cannot read the process table: %w", err)
	}
	m := &machine{
		adoption: newAdoption(newFamily(table)),
		outputs:  map[int]peers.Stream{},
		hidden:   map[int]bool{}, launched: map[peers.Stream]proc.Info{}, firstOfService: map[int]map[string]int{},
	}
	m.ledgerView, err = readLedger(m.family)
	return m, err
}

func (m *machine) outputOf(pid int) (output peers.Stream, err error) {
	output, known := m.outputs[pid]
	if !known {
		if output, err = peers.StreamOf(pid, stdout); err == nil {
			m.outputs[pid] = output
		}
	}
	return output, err
}

// leftovers returns the abandoned and suspect trees.
func (m *machine) leftovers() (trees []*Tree, failure error) {
	for _, top := range m.tops {
		m.descend(top, func(process proc.Info) bool {
			if m.keepers[process.PID] || failure != nil {
				return false
			}
			tree, err := m.judge(process)
			switch {
			case tree != nil:
				trees = append(trees, tree)
			case !errors.Is(err, peers.ErrHidden):
				failure = err
			case m.adopts(process.PPID) && m.whyInUse(process, evidence{}) == "" && !process.Gone():
				m.hidden[process.PID] = true
			}
			return tree == nil
		})
	}
	trees = append(trees, m.orphanedRuns()...)
	if failure != nil {
		return nil, failure
	}
	return trees, m.allowForClients(trees)
}

// allowForClients fills in the ports, and doubts whatever still has a client.
func (m *machine) allowForClients(trees []*Tree) error {
	serving := map[peers.Stream]*Tree{}
	for _, tree := range trees {
		sockets, err := m.inspector.Sockets(tree.PIDs()...)
		if err != nil {
			return err
		}
		tree.Ports = sockets.Ports()
		use, _ := sockets.Uses()
		switch clients := use.Clients; clients {
		case 0:
			continue
		case 1:
			tree.doubt("it is serving a client")
		default:
			tree.doubt(fmt.Sprintf("it is serving %d clients", clients))
		}
		serving[tree.output] = tree
	}
	// A helper that detached itself is as much in use as its program.
	for _, tree := range trees {
		if program := serving[tree.output]; program != nil && tree.State == Abandoned && tree.output.HasPeer() {
			tree.doubt("it shares its stdout with " + describe(program.Root()) + ", which is serving a client")
		}
	}
	return nil
}

// doubt gives a reason why the tree may still be wanted.
func (t *Tree) doubt(reason string) {
	t.Reasons = append(t.Reasons, reason)
	if t.State == Abandoned {
		t.State = Suspect
	}
}

// members lists a root and its descendants, without those that are meant to
// outlive it.
func (m *machine) members(root proc.Info) (members []proc.Info) {
	m.descend(root, func(process proc.Info) bool {
		belongs := process.PID == root.PID || !m.standsAlone(process)
		if belongs {
			members = append(members, process)
		}
		return belongs
	})
	return members
}

// standsAlone is true of a run, which ends by its own rules, and of a nohup job.
func (m *machine) standsAlone(process proc.Info) bool {
	if m.inRun(process.PID) {
		return true
	}
	output, err := m.outputOf(process.PID)
	return err == nil && output.Kind == peers.Other && inspect.IgnoresHangup(process.PID) && !inspect.IgnoresHangup(process.PPID)
}
