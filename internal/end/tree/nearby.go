package tree

import (
	"maps"
	"os"
	"slices"

	"github.com/diewith/diewith/internal/sys/proc"
)

// nearby reads only the part of the table where a run that we started can be:
// below us, and below the ancestors of ours that adopt its orphans. On Linux each
// row is a file, and hundreds of runs that each read them all would take a minute
// to stop. The other systems give the whole table in one call.
type nearby struct {
	*Tracked
	// front is our parent at the start, and session the one that the command began in.
	front   int
	session int
	// strangers and suspects are our ancestors' children as they were listed at
	// listed. A suspect is read every time, as it may be a member.
	strangers map[int]bool
	suspects  []int
	listed    proc.Counter
	// listings counts those made since a process last appeared that was not a
	// member's descendant, as far as checked.
	listings int
	checked  proc.Counter

	rows map[int]proc.Info
}

// read reports false where the whole table is needed, or costs no more.
func (n *nearby) read() (table []proc.Info, found bool) {
	if n == nil || len(n.members) > WideLevel {
		return nil, false
	}
	counter := proc.ReadCounter(n.checked)
	if counter == (proc.Counter{}) {
		return nil, false
	}
	n.rows = map[int]proc.Info{}
	// Members come before orphans, so that one orphaned meanwhile is met later.
	n.addTree(n.evidence.Command.PID)
	for _, member := range n.members {
		n.addTree(member.PID)
	}
	fresh, known := counter.ProcessesSince(n.checked)
	if !known || slices.ContainsFunc(fresh, func(pid int) bool { return n.rows[pid].PID == 0 }) {
		n.listings = 0
	}
	// Without a new process there is no new orphan. A listing can miss one, though,
	// so it takes two before the tree can pass for empty.
	if n.listings == 0 || n.listings == 1 && !n.hasLiveMember() {
		if !n.listOrphans(counter) {
			return nil, false
		}
		n.listings++
	}
	n.checked = counter
	for _, pid := range n.suspects {
		n.addTree(pid)
	}
	// These show whether the numbers have changed hands.
	for _, leader := range []proc.Identity{n.evidence.SessionLeader, n.evidence.GroupLeader} {
		if leader.PID != 0 && leader.PID != os.Getpid() {
			n.add(leader.PID)
		}
	}
	return slices.Collect(maps.Values(n.rows)), len(n.rows) <= 4*WideLevel
}

func (n *nearby) add(pid int) (added bool) {
	if _, known := n.rows[pid]; known || len(n.rows) > 4*WideLevel {
		return false
	}
	info, err := proc.Read(pid)
	if err == nil {
		n.rows[pid] = info
	}
	return err == nil
}

func (n *nearby) addTree(pid int) {
	if n.add(pid) {
		children, _ := proc.Children(pid)
		for _, child := range children {
			n.addTree(child)
		}
	}
}

func (n *nearby) hasLiveMember() bool {
	for pid, member := range n.members {
		if info := n.rows[pid]; info.Identity == member.Identity && !info.Zombie {
			return true
		}
	}
	return false
}

// listOrphans sorts our ancestors' children into strangers and suspects.
func (n *nearby) listOrphans(counter proc.Counter) (complete bool) {
	ancestors, err := proc.Ancestors(os.Getpid())
	if err != nil {
		return false
	}
	// A session can only be inherited, so no member is in these.
	foreign := map[int]bool{}
	for _, pid := range ancestors {
		if session, err := proc.Session(pid); err == nil && session != n.session {
			foreign[session] = true
		}
	}
	earlier, then := n.strangers, n.listed
	n.strangers, n.suspects, n.listed = make(map[int]bool, len(earlier)), nil, proc.Counter{}
	// Having entered a PID namespace from outside, we are no descendant of its PID 1.
	adopters := slices.Compact(append(ancestors, 1))
	if n.front == os.Getpid() {
		adopters = append(adopters, n.front) // a front that takes over may be a subreaper
	} else if adopters[0] == n.front && n.front != 1 {
		adopters = adopters[1:] // it is none, and each of its threads is a file to read
	}
	for _, adopter := range adopters {
		children, err := proc.Children(adopter)
		if err != nil {
			return false
		}
		for _, pid := range children {
			switch {
			case pid == os.Getpid() || slices.Contains(ancestors, pid):
			case earlier[pid] && !counter.MayHaveIssued(pid, then), n.isStranger(pid, foreign):
				n.strangers[pid] = true
			default:
				n.suspects = append(n.suspects, pid)
			}
		}
	}
	n.listed = counter
	return true
}

// isStranger is true only where nothing that Update looks at could say otherwise.
// It asks the cheapest questions first.
func (n *nearby) isStranger(pid int, foreign map[int]bool) bool {
	session, err := proc.Session(pid)
	if err != nil || foreign[session] {
		return err == nil
	}
	isOlder := func() bool {
		info, err := proc.Read(pid)
		return err == nil && info.Birth < n.snapshot.since
	}
	likelyOlder := pid < n.evidence.Keeper.PID
	if likelyOlder && isOlder() {
		return true
	}
	group, _ := proc.Group(pid)
	related := func(c circle) bool {
		_, led := n.rows[c.id] // rows has the members by now
		return led || n.founded[c] || c.id == n.evidence.GroupLeader.PID || c.id == n.evidence.SessionLeader.PID
	}
	if _, member := n.rows[pid]; !member && !related(circle{session, true}) && !related(circle{group, false}) {
		if environment, _ := proc.Environ(pid); len(environment) > 0 && !slices.Contains(RunsIn(environment), n.evidence.Run) {
			return true
		}
	}
	return !likelyOlder && isOlder()
}
