package orphans

import (
	"slices"

	"github.com/diewith/diewith/internal/inspect"
	"github.com/diewith/diewith/internal/ledger"
	"github.com/diewith/diewith/internal/proc"
	"github.com/diewith/diewith/internal/sweep"
)

// keeperName is what diewith's keeper calls itself. It protects the runs of
// ledgers that we do not read, and counts against no process.
const keeperName = "diewith-keeper"

// ledgerView is which processes belong to diewith's own runs.
type ledgerView struct {
	runs *sweep.Survey
	// runIDs has the run of each member, front and keeper, or "" if it is unknown.
	runIDs  map[int]string
	keepers map[int]bool
}

func readLedger(f *family) (*ledgerView, error) {
	runs, err := sweep.Take(func(*ledger.Record) bool { return true })
	if err != nil {
		return nil, err
	}
	v := &ledgerView{runs: runs, runIDs: map[int]string{}, keepers: map[int]bool{}}
	for pid, process := range f.rows {
		if process.Name == keeperName && !process.Zombie {
			v.keepers[pid], v.runIDs[pid] = true, ""
			if process.PPID != 1 {
				v.runIDs[process.PPID] = ""
			}
		}
	}
	for _, run := range runs.Runs {
		for _, member := range run.Members {
			v.runIDs[member.PID] = run.ID
		}
		if front := proc.Identity(run.Front); f.has(front) {
			v.runIDs[front.PID] = run.ID
		}
		if keeper := proc.Identity(run.Keeper); f.has(keeper) {
			v.keepers[keeper.PID], v.runIDs[keeper.PID] = true, run.ID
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
	for _, run := range m.runs.Runs {
		if run.State != sweep.Orphaned || len(run.Members) == 0 {
			continue
		}
		tree := &Tree{State: Abandoned, RunID: run.ID, Reasons: []string{"it is the run " + run.Name + ", whose diewith is gone"}}
		for _, member := range run.Members {
			tree.Members = append(tree.Members, member.Info())
		}
		if slices.ContainsFunc(tree.Members, func(member proc.Info) bool { return m.ours[member.PID] }) {
			continue
		}
		if launcher := proc.Identity(run.Launcher); m.has(launcher) && m.hasWriter(tree.Root().PID) {
			tree.doubt("its launcher, " + describe(m.rows[launcher.PID]) + ", is alive, and its stdin is still connected")
		}
		trees = append(trees, tree)
	}
	return trees
}

func (m *machine) hasWriter(pid int) bool {
	input, _ := inspect.StreamOf(pid, stdin)
	gone, _ := m.inspector.PeerGone(pid, stdin, input)
	return input.HasPeer() && !gone
}
