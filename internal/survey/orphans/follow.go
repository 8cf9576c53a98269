package orphans

import (
	"slices"
	"syscall"

	"github.com/diewith/diewith/internal/end/tree"
	"github.com/diewith/diewith/internal/sys/peers"
	"github.com/diewith/diewith/internal/sys/proc"
)

// followers keep track of the chosen trees while they are ended.
type followers struct {
	*machine
	chosen map[int]bool
	// byOutput has the streams that only the chosen trees write to.
	byOutput map[peers.Stream]*follower
}

// follower is the tree.Finder of one tree. It visits the members that the
// survey found, and what those have started since.
type follower struct {
	surveyed *family
	tracked  *tree.Tracked
	members  map[proc.Identity]bool
	// adopter is the parent of its root, and so of whatever it leaves.
	adopter int
	// underNohup says that its root ignores SIGHUP, as all that it starts then does.
	underNohup bool
}

// admits is false for a nohup job that was started after the survey.
func (f *follower) admits(pid int) bool {
	activity, _ := proc.ReadActivity(pid)
	return f.underNohup || !activity.Ignores(syscall.SIGHUP)
}

func newFollowers(m *machine, chosen []*Tree) *followers {
	all := &followers{machine: m, chosen: map[int]bool{}, byOutput: map[peers.Stream]*follower{}}
	for _, t := range chosen {
		for _, member := range t.Members {
			all.chosen[member.PID] = true
		}
	}
	return all
}

func (all *followers) follow(t *Tree, snapshot *tree.Snapshot) *follower {
	f := &follower{surveyed: all.family, tracked: tree.Track(tree.Evidence{}, snapshot), members: map[proc.Identity]bool{}}
	f.adopter, f.underNohup = t.Root().PPID, all.activityOf(t.Root()).Ignores(syscall.SIGHUP)
	for _, member := range t.Members {
		f.members[member.Identity] = true
	}
	// These numbers only say where to look. Walk compares the identities.
	f.tracked.Contained = func() (pids []int) {
		for member := range f.members {
			pids = append(pids, member.PID)
		}
		return pids
	}
	if t.output.HasPeer() && t.State != Detached && all.byOutput[t.output] == nil &&
		!slices.ContainsFunc(all.writersOf(t.output), func(writer proc.Info) bool { return !all.chosen[writer.PID] }) {
		all.byOutput[t.output] = f
	}
	return f
}

// Walk passes over the rest of what is tracked, such as a nohup job in the
// root's session.
func (f *follower) Walk(visit func(*tree.Member)) (steady bool) {
	return f.tracked.Walk(func(member *tree.Member) {
		id := member.Info().Identity
		if member.Parent != nil && f.members[member.Parent.Info().Identity] && !f.surveyed.has(id) && !f.members[id] && f.admits(id.PID) {
			f.members[id] = true
		}
		if f.members[id] {
			visit(member)
		}
	})
}

// findStrays adds the processes that were started and lost their parent between
// two scans. Their stdout still shows where they came from.
func (all *followers) findStrays() (found bool, _ error) {
	if len(all.byOutput) == 0 {
		return false, nil
	}
	table, err := proc.Table()
	now := newFamily(table)
	for _, process := range table {
		if process.Zombie || all.has(process.Identity) {
			continue
		}
		output, _ := peers.StreamOf(process.PID, stdout)
		if f := all.byOutput[output]; f != nil && !f.members[process.Identity] && all.isStray(process, now, f) {
			f.members[process.Identity], found = true, true
		}
	}
	return found, err
}

// isStray is false for what descends from a process that is to be left. Such a job
// may keep the stream on another descriptor, and give it to a child as its stdout.
func (all *followers) isStray(process proc.Info, now *family, f *follower) bool {
	chain := now.ancestors(process)
	i := slices.IndexFunc(chain, func(ancestor proc.Info) bool { return all.has(ancestor.Identity) })
	return i >= 0 && (chain[i].PID == f.adopter || all.chosen[chain[i].PID]) && f.admits(process.PID) && !process.Gone()
}
