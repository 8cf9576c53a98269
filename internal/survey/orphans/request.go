package orphans

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/diewith/diewith/internal/sys/inspect"
	"github.com/diewith/diewith/internal/sys/proc"
)

// answer replaces the trees with those that the request names, in any state.
func (s *Survey) answer(request Request) error {
	m, treeOf := s.machine, map[int]*Tree{}
	for _, tree := range s.Trees {
		for _, member := range tree.Members {
			if tree.standsFor(member) {
				treeOf[member.PID] = tree
			}
		}
	}
	s.Trees = nil
	add := func(pid int, byPID bool) {
		tree := treeOf[pid]
		if tree == nil {
			tree = m.explain(m.rows[pid])
			treeOf[pid] = tree
		}
		if !slices.Contains(s.Trees, tree) {
			s.Trees = append(s.Trees, tree)
		}
		tree.Chosen = tree.Chosen || tree.State != InUse && (tree.State != Detached || byPID)
	}
	var failure error
	for _, pid := range request.PIDs {
		if process, found := m.rows[pid]; !found || process.Zombie {
			s.Missing = append(s.Missing, pid)
		} else {
			add(pid, true)
		}
	}
	for _, port := range request.Ports {
		holders, err := s.holders(port)
		for _, pid := range holders {
			add(pid, false)
		}
		failure = errors.Join(failure, err)
	}
	return failure
}

// standsFor reports whether naming a member names the whole tree, as naming a dev
// server names the npm and the sh above it. An editor or a terminal never stands
// for what runs in it, which has a session of its own. With no evidence against the
// tree, the member must even share its process group.
func (t *Tree) standsFor(member proc.Info) bool {
	switch {
	case t.State == Abandoned || t.run != nil || member.PPID == t.Root().PPID:
		return true
	case t.State == Suspect:
		return member.SID == t.Root().SID
	}
	return member.PGID == t.Root().PGID
}

// holders leaves out the workers of a holder, which inherit its socket.
func (s *Survey) holders(port int) ([]int, error) {
	m := s.machine
	users, known, err := inspect.PortOwners(port)
	free := known && len(users) == 0
	var holders []int
	if err == nil && !free {
		holders, err = m.inspector.Holding(port, slices.Sorted(maps.Keys(m.rows)))
	}
	if err == nil && len(holders) == 0 {
		s.Unmatched = append(s.Unmatched, Port{port, users, free})
	}
	return slices.DeleteFunc(slices.Clone(holders), func(pid int) bool {
		_, inherited := slices.BinarySearch(holders, m.rows[pid].PPID)
		return inherited && !m.adopted(m.rows[pid])
	}), err
}

// explain says why a process is no leftover, and what would end it.
func (m *machine) explain(process proc.Info) *Tree {
	tree := &Tree{State: InUse, Directory: m.directoryOf(process)}
	if why := m.whyInUse(process); why != "" {
		tree.Reasons = []string{why}
	}
	m.descend(process, func(p proc.Info) bool {
		belongs := p.PID == process.PID || !m.diewiths[p.PID]
		if belongs {
			tree.Members = append(tree.Members, p)
		}
		return belongs
	})
	if run := m.runOf[process.PID]; run != nil {
		tree.RunID = run.ID
	}
	if user := m.owner(process); user != os.Getuid() {
		tree.Reasons = append(tree.Reasons, fmt.Sprintf("it belongs to user %d", user))
	}
	var names []string
	for _, ancestor := range m.ancestors(process) {
		names = append(names, describe(ancestor))
	}
	if len(names) > 0 {
		tree.Reasons = append(tree.Reasons, "it runs under "+strings.Join(names, ", under "))
	}
	tree.Remedies = m.remedies(process)
	return tree
}
