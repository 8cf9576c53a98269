package orphans

import (
	"cmp"
	"slices"

	"github.com/diewith/diewith/internal/end/agents"
	"github.com/diewith/diewith/internal/survey/runs"
	"github.com/diewith/diewith/internal/sys/inspect"
	"github.com/diewith/diewith/internal/sys/peers"
	"github.com/diewith/diewith/internal/sys/proc"
	"github.com/diewith/diewith/internal/sys/snapshot"
)

// machine is one reading of the process table and the ledger.
type machine struct {
	*snapshot.Snapshot
	*ledgerView
	agents    agents.Reader
	inspector *inspect.Inspector
	// windows gives macOS's windows. It gives none where the trees are only for showing.
	windows func() (peers.Sockets, error)

	// adopters says of each parent whether it adopts orphans.
	adopters map[int]bool
	// writers lists the processes that have each pipe or socket as their stdout.
	writers map[peers.Stream][]proc.Info
	// launched gives the writer of a stream that has a live launcher, if one does.
	launched map[peers.Stream]proc.Info
	// firstOfService holds the oldest process of each service, by manager.
	firstOfService map[int]map[string]int
}

func newMachine(ledger *runs.Survey, inspector *inspect.Inspector) *machine {
	table := &ledger.Table.Snapshot
	return &machine{
		Snapshot: table, ledgerView: newLedgerView(table, ledger), agents: agents.Reader{Snapshot: table}, inspector: inspector, windows: peers.Windows,
		adopters: map[int]bool{}, launched: map[peers.Stream]proc.Info{}, firstOfService: map[int]map[string]int{},
	}
}

// Glance returns the abandoned, suspect and detached trees, oldest first. It does not ask
// macOS about windows, nor wait to see who is writing, so ending one takes a call to In. The
// ports of a detached tree may be missing.
func Glance(ledger *runs.Survey, inspector *inspect.Inspector) ([]*Tree, error) {
	m := newMachine(ledger, inspector)
	m.windows = func() (peers.Sockets, error) { return nil, nil }
	return m.leftovers()
}

// leftovers returns every tree that has lost its parent, oldest first.
func (m *machine) leftovers() ([]*Tree, error) {
	adopted, err := m.gather()
	if err != nil {
		return nil, err
	}
	trees := slices.DeleteFunc(judge(adopted), func(tree *Tree) bool {
		return tree.unseen && tree.Root().Gone()
	})
	for _, tree := range trees {
		if run := m.runOf[tree.Root().PID]; run != nil {
			tree.RunID = run.ID
		}
	}
	trees = append(trees, m.orphanedRuns()...)
	proc.InParallel(len(trees), func(i int) {
		trees[i].Directory = m.directoryOf(trees[i].Root())
		if trees[i].State != Detached {
			m.addDoubts(trees[i])
		}
	})
	sortTreesByAge(trees)
	return trees, nil
}

// addDoubts looks for an agent in a tree, and for windows that could not be asked about.
func (m *machine) addDoubts(tree *Tree) {
	tree.Signs.Agent = m.agentIn(tree)
	if _, err := m.windows(); err != nil {
		tree.Signs.Unreadable = err.Error()
	}
	// The ledger is proof enough against a run, whatever its command is.
	if why := cmp.Or(tree.Signs.Agent, tree.Signs.Unreadable); why != "" && tree.State != InUse && tree.run == nil {
		tree.doubt(why)
	}
}
