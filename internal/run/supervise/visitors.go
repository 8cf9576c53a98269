package supervise

import (
	"slices"
	"time"

	"github.com/diewith/diewith/internal/end/result"
	"github.com/diewith/diewith/internal/end/stop"
	"github.com/diewith/diewith/internal/end/tree"
	"github.com/diewith/diewith/internal/sys/proc"
)

// visitorPoll is how often to look whether the last visitors have gone. They are not our
// children, so no signal says so.
const visitorPoll = 20 * time.Millisecond

// visitors is the finder of a PID 1. Once the whole tree is being stopped, it adds to
// the tree the processes that entered the namespace from outside, as by docker exec.
// The kernel would kill them without warning when we exit.
type visitors struct {
	descendants tree.Finder
	phase       func() stop.Phase
	// entered finds the visitors and their children. It is nil until one has been seen.
	entered  *tree.Subset
	table    tree.Table
	searched bool
	// alone says that only visitors are left. unasked says that the tree had ended by itself, with no
	// stop.
	alone, unasked bool
}

func (v *visitors) areAlone() bool { return v != nil && v.alone }

// Walk implements tree.Finder.
func (v *visitors) Walk(visit func(*tree.Member)) (steady bool) {
	steady = v.descendants.Walk(visit)
	if v.phase() < stop.StoppingParents {
		return steady
	}
	if !v.searched {
		v.search()
	}
	return v.walkEntered(visit) && steady
}

// search reads the whole table, so it is not repeated for each scan of a large tree.
func (v *visitors) search() {
	v.searched = true
	_ = v.table.ReadAll(tree.NoRuns) // then there are none
	// A parent in another namespace has no number in ours.
	roots := slices.DeleteFunc(slices.Clone(v.table.Tops), func(row proc.Info) bool { return row.PPID != 0 || row.PID == 1 || row.Zombie })
	if v.entered != nil {
		v.entered.Add(roots...)
	} else if len(roots) > 0 {
		v.entered = tree.NewLooseSubset(&v.table, roots)
	}
}

func (v *visitors) walkEntered(visit func(*tree.Member)) (steady bool) {
	if v.entered == nil {
		return true
	}
	_ = v.table.Refresh() // the walk then says that it was not steady
	return v.entered.Walk(func(member *tree.Member) {
		// Waiting for another user's process would only delay the kernel's SIGKILL.
		if member.Signal(0) == nil {
			visit(member)
		}
	})
}

// count searches afresh, and counts the visitors. The nil visitors has none.
func (v *visitors) count() (all, onTerminals int) {
	if v == nil {
		return 0, 0
	}
	v.search()
	v.walkEntered(func(member *tree.Member) {
		all++
		if member.Info().TTY != 0 {
			onTerminals++
		}
	})
	return all, onTerminals
}

// onNoChildren ends the run, unless there are visitors. It then sees to it that they are being stopped.
func (s *Supervisor) onNoChildren() {
	v := s.visitors
	count, onTerminals := v.count()
	if count == 0 {
		s.driver.Fire(stop.Empty, result.Cause{})
		return
	}
	if !v.alone {
		reason := s.driver.Cause.Reason
		v.alone, v.unasked = true, v.phase() < stop.StoppingParents && (reason == "" || reason == result.Command)
	}
	s.driver.CheckCommand()
	// Under --wait-all no stop has begun. And an interactive shell ignores SIGTERM, so it
	// must get our own deadline, or the runtime's would cost the command its status.
	if v.phase() < stop.StoppingCommand || onTerminals == count {
		s.driver.Fire(stop.Died, result.Cause{})
	}
}
