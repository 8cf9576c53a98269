package orphans

import (
	"slices"

	"github.com/diewith/diewith/internal/survey/runs"
	"github.com/diewith/diewith/internal/sys/peers"
	"github.com/diewith/diewith/internal/sys/proc"
	"github.com/diewith/diewith/internal/sys/snapshot"
)

// ledgerView is which processes belong to diewith's own runs.
type ledgerView struct {
	ledger *runs.Survey
	// runOf has the innermost run of each member, front and keeper that the ledger knows.
	runOf map[int]*runs.Run
	// diewiths holds the fronts and the keepers, and commands what they started.
	diewiths, liveKeepers, commands map[int]bool
	// watched holds the members of the active runs.
	watched map[int]bool
}

func newLedgerView(table *snapshot.Snapshot, survey *runs.Survey) *ledgerView {
	v := &ledgerView{
		ledger: survey, runOf: map[int]*runs.Run{},
		diewiths: map[int]bool{}, liveKeepers: map[int]bool{}, commands: map[int]bool{}, watched: map[int]bool{},
	}
	for _, run := range survey.Runs {
		for _, member := range run.Members {
			v.runOf[member.PID] = run
			v.watched[member.PID] = v.watched[member.PID] || run.State == runs.Active
		}
		if table.IsAlive(proc.Identity(run.Front)) {
			v.diewiths[run.Front.PID], v.runOf[run.Front.PID] = true, run
		}
		if table.IsAlive(proc.Identity(run.Keeper)) {
			v.diewiths[run.Keeper.PID], v.liveKeepers[run.Keeper.PID], v.runOf[run.Keeper.PID] = true, true, run
		}
		if table.IsAlive(proc.Identity(run.Spawn.Command)) {
			v.commands[run.Spawn.Command.PID] = true
		}
	}
	// The name protects the runs of ledgers that we do not read. A keeper's first
	// child is its command.
	for _, keeper := range table.Rows {
		pid := keeper.PID
		if keeper.Zombie || !keepers.Of(table, keeper) {
			continue
		}
		v.diewiths[pid], v.liveKeepers[pid] = true, true
		if keeper.PPID != 1 {
			v.diewiths[keeper.PPID] = true
		}
		run, children := v.runOf[pid], table.Children(pid)
		if recorded := run != nil && run.Keeper.PID == pid && run.Spawn.Command.PID != 0; !recorded && len(children) > 0 {
			v.commands[children[0].PID] = true
		}
	}
	return v
}

// endsByItsRun is true of diewith, of its command, and of an orphaned run's members.
func (v *ledgerView) endsByItsRun(pid int) bool {
	return v.diewiths[pid] || v.commands[pid] || v.inOrphanedRun(pid)
}

func (v *ledgerView) inOrphanedRun(pid int) bool {
	run := v.runOf[pid]
	return run != nil && run.State == runs.Orphaned && !v.diewiths[pid]
}

// kept reports whether a live diewith will end the process with its run.
func (m *machine) kept(process proc.Info) bool {
	return m.watched[process.PID] || m.underKeeper(process)
}

func (m *machine) underKeeper(process proc.Info) bool {
	return len(m.liveKeepers) > 0 && slices.ContainsFunc(m.Ancestors(process), func(ancestor proc.Info) bool { return m.liveKeepers[ancestor.PID] })
}

// withoutDiewith returns, for a run's command, the process that its launcher started.
func (m *machine) withoutDiewith(process proc.Info) proc.Info {
	if !m.commands[process.PID] {
		return process
	}
	for _, ancestor := range m.Ancestors(process) {
		if !m.diewiths[ancestor.PID] {
			break
		}
		process = ancestor
	}
	return process
}

// orphanedRuns needs no evidence from streams, as the ledger is proof enough.
func (m *machine) orphanedRuns() (trees []*Tree) {
	for _, run := range m.ledger.Runs {
		if run.State != runs.Orphaned || len(run.Members) == 0 || run.HoldsUs() {
			continue
		}
		tree := &Tree{Members: run.Members, State: Abandoned, RunID: run.ID, run: run, Reasons: []string{"it is the run " + run.Name + ", whose diewith is gone"}}
		tree.OrphanedRun, tree.Signs = true, m.signsOf(tree.Root(), m.environmentOf(tree.Root()))
		tree.OnTerminal = m.streamsOf(tree.Root()).holds(peers.Terminal)
		tree.InLiveRun = m.kept(run.Leader())
		if tree.InLiveRun {
			tree.doubt(keptReason)
		}
		input := m.streamsOf(tree.Root()).stream(stdin)
		if launcher := proc.Identity(run.Launcher); m.IsAlive(launcher) && input.Near.HasPeer() && !input.PeerGone {
			tree.Fed = true
			tree.doubt("its launcher, " + m.At(launcher.PID).Describe() + ", is alive, and its stdin is still connected")
		}
		sockets, _ := m.socketsUnder(tree.Root(), tree.PIDs()) // the ledger's word stands without them
		tree.Ports = sockets.Ports()
		tree.Use, _ = sockets.Uses()
		if tree.Use != (peers.Use{}) {
			tree.doubt(tree.Use.String())
		}
		trees = append(trees, tree)
	}
	return trees
}
