package orphans

import (
	"slices"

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
		if member.Parent != nil && f.members[member.Parent.Info().Identity] && !f.surveyed.has(id) {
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
	for _, process := range table {
		if process.Zombie || all.has(process.Identity) {
			continue
		}
		output, _ := peers.StreamOf(process.PID, stdout)
		if f := all.byOutput[output]; f != nil && !f.members[process.Identity] && !process.Gone() {
			f.members[process.Identity], found = true, true
		}
	}
	return found, err
}
