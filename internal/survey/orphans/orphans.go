// Package orphans finds the process trees that have lost their launcher,
// whether or not diewith started them. It decides by what the kernel says of
// their parents, streams, sockets and surroundings, and never by what they are called.
package orphans

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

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
	// Remedy is a sentence that says how to end a tree that is InUse. It may be "".
	Remedy string
	// Directory is the root's working directory, even if that has been deleted. It is "" if hidden.
	Directory string

	Evidence

	// output is the stdout that led to the launcher.
	output peers.Stream
	// named are the members that the request named, by PID or by port.
	named []proc.Info
	// witness is the member whose environment speaks for the tree.
	witness proc.Info
	// unseen says that it is Detached only because the system hides its descriptors.
	unseen bool
	// run is set for an orphaned run, which is ended as a sweep would.
	run *runs.Run
}

// Evidence is what a leftover shows besides its state. Of a Detached tree only the
// root's Signs are read, and Use only by Take.
type Evidence struct {
	// Signs are for MeantToStay.
	Signs Signs
	Use   peers.Use
	// Origins are the agents whose shells started it.
	Origins          []Origin
	DirectoryDeleted bool
	// LostChannel says that a two-way channel which its root was started with, besides
	// stdin, stdout and stderr, has lost its other end.
	LostChannel bool
	// OnTerminal says that a member has a live terminal open.
	OnTerminal bool
	// Fed says that something outside the tree can still write to its stdin.
	Fed bool
	// InLiveRun says that a live diewith will end it with its run.
	InLiveRun bool
	// OrphanedRun says that it is a run whose diewith is gone.
	OrphanedRun bool
}

// Wanted says why a leftover is ended only when it is named: it is in use, or is
// meant to stay. It returns "" for any other.
func (e *Evidence) Wanted() string { return cmp.Or(e.Use.String(), MeantToStay(e.Signs)) }

// Root is the process that the launcher started.
func (t *Tree) Root() proc.Info { return t.Members[0] }

// PIDs lists the members.
func (t *Tree) PIDs() []int { return proc.PIDs(t.Members) }

// Request names processes to ask about. The zero value asks for all that are
// abandoned or suspect.
type Request struct {
	Ports, PIDs []int
	// All asks for the detached too.
	All bool
	// Suspects also chooses the suspects that are neither in use nor meant to stay.
	Suspects bool
	// Older leaves out the trees that started less than this long ago.
	Older time.Duration
}

// Any reports whether the request names something.
func (r Request) Any() bool { return len(r.Ports)+len(r.PIDs) > 0 }

// Findings is the answer to a request.
type Findings struct {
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

// Take surveys this user's processes. It signals none. It takes a second if it has to
// see whether a tree is still writing.
func Take(request Request) (*Findings, error) {
	ledger, err := runs.Take(runs.All)
	if err != nil {
		return nil, fmt.Errorf("cannot look for orphans: %w", err)
	}
	return In(ledger, request)
}

// In is Take from a survey of all runs that the caller has just taken.
func In(ledger *runs.Survey, request Request) (_ *Findings, err error) {
	if err := inspect.Check(); err != nil {
		return nil, fmt.Errorf("cannot look for orphans: %w", err)
	}
	m := newMachine(ledger, &inspect.Inspector{})
	f := &Findings{machine: m, Unread: errors.Join(errors.Join(m.ledger.Skipped...), m.ledger.Refused)}
	f.Trees, err = m.leftovers()
	if err != nil {
		return nil, err
	}
	if request.Any() {
		err = f.answer(request)
	} else {
		f.list(request)
	}
	m.doubtWorking(f.Trees)
	for _, tree := range f.Trees {
		if tree.Ports == nil || tree.State == Detached { // no verdict needed their sockets
			sockets, failure := m.socketsUnder(tree.Root(), tree.PIDs())
			tree.Ports, err = sockets.Ports(), cmp.Or(err, failure)
			tree.Use, _ = sockets.Uses()
			m.addDoubts(tree)
		}
		if !request.Any() {
			tree.Chosen = tree.State == Abandoned || request.Suspects && tree.State == Suspect && tree.Wanted() == ""
		}
	}
	sortTreesByAge(f.Trees)
	return f, err
}

// list keeps the trees that a request which names nothing asks for.
func (f *Findings) list(request Request) {
	now := proc.Now()
	f.Trees = slices.DeleteFunc(f.Trees, func(tree *Tree) bool {
		if now.Age(tree.Root().Identity) < request.Older {
			return true
		}
		if tree.unseen {
			f.Hidden = append(f.Hidden, tree.Root().PID)
		}
		omitted := tree.State == Detached && !request.All
		if omitted {
			f.Omitted++
		}
		return omitted
	})
}

// Runs returns the runs and the process table that the survey was taken from.
func (f *Findings) Runs() *runs.Survey { return f.machine.ledger }

// Chosen returns the trees that the request allows to be ended.
func (f *Findings) Chosen() []*Tree {
	return slices.DeleteFunc(slices.Clone(f.Trees), func(tree *Tree) bool { return !tree.Chosen })
}

// Narrow keeps a tree chosen only if an earlier survey chose it too.
func (f *Findings) Narrow(earlier *Findings) {
	agreed := map[proc.Identity]bool{}
	for _, tree := range earlier.Chosen() {
		agreed[tree.Root().Identity] = true
	}
	for _, tree := range f.Trees {
		tree.Chosen = tree.Chosen && agreed[tree.Root().Identity]
	}
}
