package orphans

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/diewith/diewith/internal/sys/inspect"
	"github.com/diewith/diewith/internal/sys/peers"
	"github.com/diewith/diewith/internal/sys/proc"
)

// answer replaces the trees with those that the request names, in any state.
func (s *Survey) answer(request Request) error {
	m, treeOf := s.machine, map[int]*Tree{}
	for _, tree := range s.Trees {
		for _, member := range tree.Members {
			// A suspect may be an editor whose first terminal has closed. What runs
			// in a session of its own under it has a live launcher.
			if tree.State == Abandoned || tree.RunID != "" || member.SID == tree.Root().SID {
				treeOf[member.PID] = tree
			}
		}
	}
	s.Trees = nil
	add := func(pid int, byPID bool) (err error) {
		tree := treeOf[pid]
		if tree == nil {
			tree, err = m.explain(m.rows[pid])
			treeOf[pid] = tree
		}
		if !slices.Contains(s.Trees, tree) {
			s.Trees = append(s.Trees, tree)
		}
		tree.Chosen = tree.Chosen || tree.State != InUse && (tree.State != Detached || byPID)
		return err
	}
	var failure error
	for _, pid := range request.PIDs {
		if process, found := m.rows[pid]; !found || process.Zombie {
			s.Missing = append(s.Missing, pid)
		} else {
			failure = errors.Join(failure, add(pid, true))
		}
	}
	for _, port := range request.Ports {
		holders, err := s.holders(port)
		for _, pid := range holders {
			err = errors.Join(err, add(pid, false))
		}
		failure = errors.Join(failure, err)
	}
	return failure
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
		return inherited && !m.adopts(m.rows[pid].PPID)
	}), err
}

// explain says why a process is neither abandoned nor suspect.
func (m *machine) explain(process proc.Info) (*Tree, error) {
	tree := &Tree{Members: m.members(process), State: InUse, RunID: m.runIDs[process.PID]}
	e, unseen := m.gather(process.PID)
	chain := m.ancestors(process)
	why := m.whyInUse(process, e)
	if m.underKeeper(process) {
		why = "a live diewith looks after it"
	}
	if why != "" {
		tree.Reasons = append(tree.Reasons, why)
	}
	if user := owner(process); user != os.Getuid() {
		tree.Reasons = append(tree.Reasons, fmt.Sprintf("it belongs to user %d", user))
	}
	switch {
	case len(tree.Reasons) == 0:
		why = "nothing shows that it is unwanted, so it may be a daemon or a nohup job"
		if errors.Is(unseen, peers.ErrHidden) {
			why = peers.ErrHidden.Error()
		}
		tree.State, tree.output = Detached, e.output
		tree.Reasons = []string{"it was adopted by " + describe(m.parent(process)), why}
	case len(chain) > 0:
		names := make([]string, len(chain))
		for i, ancestor := range chain {
			names[i] = describe(ancestor)
		}
		tree.Reasons = append(tree.Reasons, "it runs under "+strings.Join(names, ", under "))
		if top, found := m.detachedTop(process, chain); found {
			tree.Reasons = append(tree.Reasons, describe(top)+" was adopted, and naming its PID ends the whole tree")
		}
	}
	sockets, err := m.inspector.Sockets(tree.PIDs()...)
	tree.Ports = sockets.Ports()
	return tree, err
}

// detachedTop finds the start of a job such as `nohup npm start`, where the
// process that holds the port has a live parent. It stays within the process
// group, so that it never suggests a shell or a terminal.
func (m *machine) detachedTop(process proc.Info, chain []proc.Info) (proc.Info, bool) {
	for _, ancestor := range chain {
		if ancestor.PGID != process.PGID || owner(ancestor) != os.Getuid() || m.inRun(ancestor.PID) {
			break
		}
		if m.whyInUse(ancestor, evidence{}) == "" {
			return ancestor, true
		}
	}
	return proc.Info{}, false
}
