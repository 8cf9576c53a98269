package orphans

import (
	"slices"

	"github.com/diewith/diewith/internal/inspect"
	"github.com/diewith/diewith/internal/proc"
	"github.com/diewith/diewith/internal/tree"
)

// follower keeps track of the chosen trees while they are ended. They are not
// our descendants, so all share one reading of the table for each scan.
type follower struct {
	survey *machine
	trees  []*followed
	// byOutput has each tree that alone writes to a stream.
	byOutput map[inspect.Stream]*followed
	// seen holds the processes that have been placed in a tree, or in none.
	seen map[proc.Identity]bool

	now *family
	// err is that of the latest reading. now is older then.
	err error
}

// followed is the tree.Finder of one tree.
type followed struct {
	*follower
	tree *Tree
	// known holds every member so far, in the order found. It keeps one whose
	// parent has died.
	known []proc.Identity
}

func newFollower(m *machine, trees []*Tree) *follower {
	f := &follower{survey: m, now: m.family, byOutput: map[inspect.Stream]*followed{}, seen: map[proc.Identity]bool{}}
	for _, process := range m.rows {
		f.seen[process.Identity] = true
	}
	chosen := map[int]bool{}
	for _, t := range trees {
		one := &followed{follower: f, tree: t}
		for _, member := range t.Members {
			one.known, chosen[member.PID] = append(one.known, member.Identity), true
		}
		if f.trees = append(f.trees, one); t.output.HasPeer() && t.State != Detached {
			f.byOutput[t.output] = one
		}
	}
	for output := range f.byOutput {
		if slices.ContainsFunc(m.writersOf(output), func(writer proc.Info) bool { return !chosen[writer.PID] }) {
			delete(f.byOutput, output)
		}
	}
	return f
}

// Refresh reads the table again, and adds the processes born since to their trees.
func (f *follower) Refresh() error {
	var table []proc.Info
	if table, f.err = proc.Table(); f.err != nil {
		return f.err
	}
	f.now = newFamily(table)
	for _, one := range f.trees {
		one.known = slices.DeleteFunc(one.known, func(id proc.Identity) bool { return !f.now.has(id) })
		for _, id := range one.known {
			for _, child := range f.now.children[id.PID] {
				one.admit(child)
			}
		}
	}
	// A new process may have lost its parent between two scans. Its stdout
	// still shows where it came from.
	for _, process := range table {
		if f.seen[process.Identity] {
			continue
		}
		if output, _ := inspect.StreamOf(process.PID, stdout); f.byOutput[output] != nil {
			f.byOutput[output].admit(process)
		}
		f.seen[process.Identity] = true
	}
	return nil
}

// admit adds a new process and its descendants. One that the survey left out of
// the tree stays out.
func (t *followed) admit(process proc.Info) {
	t.now.descend(process, func(process proc.Info) bool {
		if t.seen[process.Identity] {
			return false
		}
		t.seen[process.Identity], t.known = true, append(t.known, process.Identity)
		return true
	})
}

// Walk visits the members. Each is checked by its identity before a signal.
func (t *followed) Walk(visit func(*tree.Member)) (calm bool) {
	members := make(map[int]*tree.Member, len(t.known))
	for _, id := range t.known {
		member := tree.Known(id)
		member.Parent, members[id.PID] = members[t.now.rows[id.PID].PPID], member
		visit(member)
	}
	return t.err == nil
}
