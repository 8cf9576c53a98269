package orphans

import (
	"slices"

	"github.com/diewith/diewith/internal/end/tree"
	"github.com/diewith/diewith/internal/format/ledger"
	"github.com/diewith/diewith/internal/survey/runs"
	"github.com/diewith/diewith/internal/sys/peers"
	"github.com/diewith/diewith/internal/sys/proc"
)

// ledgerView is which processes belong to diewith's own runs.
type ledgerView struct {
	ledger *runs.Survey
	// runIDs has the run of each member, front and keeper, or "" if it is unknown.
	runIDs  map[int]string
	keepers map[int]bool
}

func readLedger(f *family) (*ledgerView, error) {
	survey, err := runs.Take(func(*ledger.Record) bool { return true })
	if err != nil {
		return nil, err
	}
	v := &ledgerView{ledger: survey, runIDs: map[int]string{}, keepers: map[int]bool{}}
	for pid, process := range f.rows {
		// The name protects the runs of ledgers that we do not read.
		if tree.IsKeeper(process) && !process.Zombie {
			v.keepers[pid], v.runIDs[pid] = true, ""
			if process.PPID != 1 {
				v.runIDs[process.PPID] = ""
			}
		}
	}
	for _, run := range survey.Runs {
		for _, member := range run.Members {
			v.runIDs[member.PID()] = run.ID
		}
		if f.has(proc.Identity(run.Front)) {
			v.runIDs[run.Front.PID] = run.ID
		}
		if f.has(proc.Identity(run.Keeper)) {
			v.keepers[run.Keeper.PID], v.runIDs[run.Keeper.PID] = true, run.ID
		}
	}
	return v, nil
}

func (v *ledgerView) inRun(pid int) bool {
	_, found := v.runIDs[pid]
	return found
}

// orphanedRuns needs no evidence from streams, as the ledger is proof enough.
func (m *machine) orphanedRuns() (trees []*Tree) {
	for _, run := range m.ledger.Runs {
		if run.State != runs.Orphaned || len(run.Members) == 0 || len(run.Shielded) > 0 || m.underKeeper(run.Leader()) {
			continue
		}
		tree := &Tree{State: Abandoned, RunID: run.ID, run: run, Reasons: []string{"it is the run " + run.Name + ", whose diewith is gone"}}
		for _, member := range run.Members {
			tree.Members = append(tree.Members, member.Info())
		}
		if launcher := proc.Identity(run.Launcher); m.has(launcher) && m.hasWriter(tree.Root().PID) {
			tree.doubt("its launcher, " + describe(m.rows[launcher.PID]) + ", is alive, and its stdin is still connected")
		}
		trees = append(trees, tree)
	}
	return trees
}

func (m *machine) underKeeper(process proc.Info) bool {
	return slices.ContainsFunc(m.ancestors(process), func(ancestor proc.Info) bool { return m.keepers[ancestor.PID] })
}

func (m *machine) hasWriter(pid int) bool {
	input, _ := peers.StreamOf(pid, stdin)
	gone, _ := m.inspector.Peers().PeerGone(pid, stdin, input)
	return input.HasPeer() && !gone
}
