package orphans

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/diewith/diewith/internal/survey/runs"
	"github.com/diewith/diewith/internal/sys/inspect"
	"github.com/diewith/diewith/internal/sys/peers"
	"github.com/diewith/diewith/internal/sys/proc"
)

// machine is one reading of the process table and the ledger.
type machine struct {
	*family
	*ledgerView
	*facts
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

func newMachine(f *family, ledger *runs.Survey, inspector *inspect.Inspector, known *facts) *machine {
	return &machine{
		family: f, ledgerView: newLedgerView(f, ledger, known), facts: known, inspector: inspector,
		windows:  func() (peers.Sockets, error) { return nil, nil },
		adopters: map[int]bool{}, launched: map[peers.Stream]proc.Info{}, firstOfService: map[int]map[string]int{},
	}
}

func readMachine() (*machine, error) {
	// The table comes first, so that every run that it shows has a record.
	table, err := proc.Table()
	if err != nil {
		return nil, fmt.Errorf("cannot read the process table: %w", err)
	}
	survey, err := runs.Take(runs.All)
	if err != nil {
		return nil, err
	}
	m := newMachine(newFamily(table), survey, &inspect.Inspector{}, &facts{})
	m.windows = sync.OnceValues(peers.Windows)
	return m, nil
}

// leftovers returns every tree that has lost its parent, oldest first.
func (m *machine) leftovers() ([]*Tree, error) {
	adopted, err := m.gather()
	if err != nil {
		return nil, err
	}
	trees := slices.DeleteFunc(judge(adopted), func(tree *Tree) bool {
		return tree.unseen && m.rowIsStale(tree.Root())
	})
	for _, tree := range trees {
		if run := m.runOf[tree.Root().PID]; run != nil {
			tree.RunID = run.ID
		}
	}
	trees = append(trees, m.orphanedRuns()...)
	for _, tree := range trees {
		tree.Directory = m.directoryOf(tree.Root())
		if tree.State != Detached {
			m.addDoubts(tree)
		}
	}
	slices.SortFunc(trees, func(a, b *Tree) int { return byAge(a.Root(), b.Root()) })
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
