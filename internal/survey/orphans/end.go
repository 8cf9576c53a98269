package orphans

import (
	"slices"
	"syscall"

	"github.com/diewith/diewith/internal/survey/ending"
	"github.com/diewith/diewith/internal/sys/proc"
)

// Targets returns what package ending needs to end trees of this survey, in their order.
func (s *Survey) Targets(trees ...*Tree) []ending.Target {
	chosen := map[int]bool{}
	for _, t := range trees {
		for _, member := range t.Members {
			chosen[member.PID] = true
		}
	}
	m, targets := s.machine, make([]ending.Target, len(trees))
	for i, t := range trees {
		if t.run != nil {
			targets[i] = ending.OfRun(t.run)
			continue
		}
		// A root that ignores SIGHUP passes that on to all that it starts.
		underNohup := m.activityOf(t.Root()).Ignores(syscall.SIGHUP)
		targets[i] = ending.Target{Kind: ending.Leftover, RunID: t.RunID, Processes: t.Members, Excludes: func(process proc.Info) bool {
			if m.has(process.Identity) {
				return true // the survey saw it, and left it out of the tree
			}
			activity, _ := proc.ReadActivity(process.PID)
			return !underNohup && activity.Ignores(syscall.SIGHUP)
		}}
		if t.State != Detached && t.output.HasPeer() && !slices.ContainsFunc(m.writersOf(t.output), func(writer proc.Info) bool { return !chosen[writer.PID] }) {
			targets[i].Output = t.output
		}
	}
	return targets
}
