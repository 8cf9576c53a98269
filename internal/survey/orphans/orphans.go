// Package orphans finds the process trees that have lost their launcher,
// whether or not diewith started them. It decides by what the kernel says of
// their parents, streams, sockets and surroundings, and never by what they are called.
package orphans

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/diewith/diewith/internal/survey/runs"
	"github.com/diewith/diewith/internal/sys/inspect"
	"github.com/diewith/diewith/internal/sys/peers"
	"github.com/diewith/diewith/internal/sys/proc"
)

// State is how strong the evidence against a tree is.
type State string

// The states. The last is given only to a process that was asked about.
const (
	// Abandoned was adopted, and both its stdin and its stdout have lost their
	// other ends.
	Abandoned State = "abandoned"
	// Suspect was adopted, and the evidence is weaker.
	Suspect State = "suspect"
	// Detached was adopted and shows no evidence, just as a nohup job does.
	Detached State = "detached"
	// InUse has a live launcher, or is not ours to end.
	InUse State = "in-use"
)

// Tree is a process, or the stages of a pipeline, with their descendants.
type Tree struct {
	// Members has the root first, and parents before their children.
	Members []proc.Info
	State   State
	// Reasons explain the state. They quote process names, which are untrusted.
	Reasons []string
	Ports   []int
	// RunID is set if the tree is a run of the ledger, or part of one.
	RunID string
	// Chosen says that the request allows it to be ended.
	Chosen bool
	// Remedies say, of a tree that is InUse, which commands end it and what else they end.
	Remedies []string

	// output is the stdout that led to the launcher.
	output peers.Stream
	use    peers.Use
	// unseen says that it is Detached only because the system hides its descriptors.
	unseen bool
	// run is set for an orphaned run, which is ended as a sweep would.
	run *runs.Run
}

// Root is the process that the launcher started.
func (t *Tree) Root() proc.Info { return t.Members[0] }

// PIDs lists the members.
func (t *Tree) PIDs() []int {
	pids := make([]int, len(t.Members))
	for i, member := range t.Members {
		pids[i] = member.PID
	}
	return pids
}

// Request names processes to ask about. The zero value asks for all that are
// abandoned or suspect.
type Request struct {
	Ports, PIDs []int
	// All asks for the detached too.
	All bool
}

// Any reports whether the request names something.
func (r Request) Any() bool { return len(r.Ports)+len(r.PIDs) > 0 }

// Survey is the answer to a request.
type Survey struct {
	// Trees is oldest first.
	Trees []*Tree
	// Hidden lists adopted processes of ours that could not be examined.
	Hidden []int
	// Omitted counts the detached trees that the request left out.
	Omitted int
	// Missing lists the requested PIDs that no live process has.
	Missing []int
	// Unmatched lists the requested ports that no process was seen to hold.
	Unmatched []Port
	// Unread says which records or directories of the ledger could not be read.
	Unread error

	machine *machine
}

// Port is a port whose holder, if it has one, cannot be examined.
type Port struct {
	Number int
	// Users own its listeners.
	Users []int
	// Free says that the system shows every listener, and the port has none.
	Free bool
}

// Take surveys this user's processes. It signals none.
func Take(request Request) (*Survey, error) {
	if err := inspect.Check(); err != nil {
		return nil, fmt.Errorf("cannot look for orphans: %w", err)
	}
	m, err := readMachine()
	if err != nil {
		return nil, err
	}
	s := &Survey{machine: m, Unread: errors.Join(errors.Join(m.ledger.Skipped...), m.ledger.Refused)}
	if s.Trees, err = m.leftovers(); err != nil {
		return nil, err
	}
	if request.Any() {
		err = s.answer(request)
	} else {
		s.list(request.All)
	}
	for _, tree := range s.Trees {
		if tree.State == Detached || tree.State == InUse { // no verdict needed their sockets
			sockets, failure := m.inspector.Sockets(tree.PIDs()...)
			tree.Ports, err = sockets.Ports(), cmp.Or(err, failure)
		}
	}
	slices.SortFunc(s.Trees, func(a, b *Tree) int { return byAge(a.Root(), b.Root()) })
	return s, err
}

// list answers a request that names nothing.
func (s *Survey) list(detachedToo bool) {
	found := len(s.Trees)
	s.Trees = slices.DeleteFunc(s.Trees, func(tree *Tree) bool {
		if tree.Chosen = tree.State == Abandoned; tree.unseen {
			s.Hidden = append(s.Hidden, tree.Root().PID)
		}
		return tree.State == Detached && !detachedToo
	})
	s.Omitted = found - len(s.Trees)
}

// Chosen returns the trees that End would end.
func (s *Survey) Chosen() []*Tree {
	return slices.DeleteFunc(slices.Clone(s.Trees), func(tree *Tree) bool { return !tree.Chosen })
}

// Narrow keeps a tree chosen only if an earlier survey chose it too.
func (s *Survey) Narrow(earlier *Survey) {
	agreed := map[proc.Identity]bool{}
	for _, tree := range earlier.Chosen() {
		agreed[tree.Root().Identity] = true
	}
	for _, tree := range s.Trees {
		tree.Chosen = tree.Chosen && agreed[tree.Root().Identity]
	}
}

func byAge(a, b proc.Info) int {
	return cmp.Or(cmp.Compare(a.Birth, b.Birth), cmp.Compare(a.PID, b.PID))
}

func describe(process proc.Info) string {
	if process.Name == "" {
		return fmt.Sprintf("process %d", process.PID)
	}
	return fmt.Sprintf("%s (%d)", process.Name, process.PID)
}
