package orphans

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/diewith/diewith/internal/end/jobs"
	"github.com/diewith/diewith/internal/sys/proc"
)

// answer replaces the trees with those that the request names, in any state.
func (f *Findings) answer(request Request) error {
	m, leftoverOf, answers := f.machine, map[int]*Tree{}, map[int]*Tree{}
	for _, tree := range f.Trees {
		for _, member := range tree.Members {
			leftoverOf[member.PID] = tree
		}
	}
	f.Trees = nil
	add := func(pid int, byPort bool) {
		process, tree := m.At(pid), leftoverOf[pid]
		if tree == nil {
			tree = m.explain(process, m.whyInUse(process))
		} else {
			tree = m.namedPart(tree, process, byPort)
		}
		if earlier := answers[tree.Root().PID]; earlier != nil {
			tree = earlier
		} else {
			answers[tree.Root().PID], f.Trees = tree, append(f.Trees, tree)
		}
		tree.Chosen, tree.named = tree.State != InUse, append(tree.named, process)
	}
	for _, pid := range request.PIDs {
		if process, found := m.Row(pid); !found || process.Zombie {
			f.Missing = append(f.Missing, pid)
		} else {
			add(pid, false)
		}
	}
	var failure error
	for _, port := range request.Ports {
		holders, err := f.holders(port)
		for _, pid := range holders {
			add(pid, true)
		}
		failure = errors.Join(failure, err)
	}
	return failure
}

// namedPart returns what a person means by naming a member of a leftover: the member's
// job, with the npm and the sh that started it. An agent, an editor, an interactive shell
// or a window goes only when its own PID is named.
func (m *machine) namedPart(leftover *Tree, member proc.Info, byPort bool) *Tree {
	if leftover.State == Abandoned || leftover.run != nil {
		return leftover
	}
	sockets, _ := m.socketsUnder(leftover.Root(), leftover.PIDs()) // Take reports the error
	_, uses := sockets.Uses()
	hasWindow := func(p proc.Info) bool { return uses[p.PID].Display != "" }
	divided := jobs.SplitAll(leftover.Members, m.agents)
	if byPort {
		if what, _ := m.managed(member); what != "" {
			return m.explain(member, what)
		}
		if workplace := divided.Workplace(member.PID); workplace != "" {
			return m.explain(member, "it is "+workplace)
		}
		if hasWindow(member) {
			return m.explain(member, uses[member.PID].String())
		}
	}
	members := divided.Around(member.PID, hasWindow)
	if len(members) == 0 || members[0].PPID == leftover.Root().PPID {
		return leftover
	}
	return &Tree{
		Members: members, State: leftover.State, RunID: leftover.RunID, Directory: m.directoryOf(members[0]),
		Reasons: []string{"it is a job of the leftover " + leftover.Root().Describe()},
	}
}

// holders leaves out the workers of a holder, which inherit its socket.
func (f *Findings) holders(port int) ([]int, error) {
	m := f.machine
	users, known, err := m.inspector.PortOwners(port)
	free := known && len(users) == 0
	var holders []int
	if err == nil && !free {
		holders, err = m.inspector.Holding(port, m.Rows)
	}
	if err == nil && len(holders) == 0 {
		f.Unmatched = append(f.Unmatched, Port{port, users, free})
	}
	return slices.DeleteFunc(slices.Clone(holders), func(pid int) bool {
		return slices.Contains(holders, m.At(pid).PPID) && !m.adopted(m.At(pid))
	}), err
}

// explain says why a process is no leftover, and what would end it.
func (m *machine) explain(process proc.Info, why string) *Tree {
	tree := &Tree{State: InUse, Directory: m.directoryOf(process)}
	if why != "" {
		tree.Reasons = []string{why}
	}
	m.Descend(process, func(p proc.Info) bool {
		belongs := p.PID == process.PID || !m.diewiths[p.PID]
		if belongs {
			tree.Members = append(tree.Members, p)
		}
		return belongs
	})
	if run := m.runOf[process.PID]; run != nil {
		tree.RunID = run.ID
	}
	if user := m.Owner(process); user != os.Getuid() {
		tree.Reasons = append(tree.Reasons, fmt.Sprintf("it belongs to user %d", user))
	}
	var names []string
	for _, ancestor := range m.Ancestors(process) {
		names = append(names, ancestor.Describe())
	}
	if len(names) > 0 {
		tree.Reasons = append(tree.Reasons, "it runs under "+strings.Join(names, ", under "))
	}
	tree.Remedy = m.remedy(process)
	return tree
}
