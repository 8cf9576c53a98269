package orphans

import (
	"cmp"
	"slices"
	"syscall"

	"github.com/diewith/diewith/internal/survey/ending"
	"github.com/diewith/diewith/internal/sys/proc"
)

// Targets returns what package ending needs to end trees of this survey, in their order.
func (f *Findings) Targets(trees ...*Tree) []ending.Target {
	// The ending reads the table again, so the survey's own rows are set aside.
	chosen, seen := map[int]bool{}, map[proc.Identity]bool{}
	for _, row := range f.machine.Rows {
		seen[row.Identity] = true
	}
	for _, t := range trees {
		for _, member := range t.Members {
			chosen[member.PID] = true
		}
	}
	m, targets := f.machine, make([]ending.Target, len(trees))
	for i, t := range trees {
		if t.run != nil {
			targets[i] = ending.OfRun(t.run)
			continue
		}
		// A root that ignores SIGHUP passes that on to all that it starts.
		underNohup := m.Activity(t.Root()).Ignores(syscall.SIGHUP)
		targets[i] = ending.Target{Kind: ending.Leftover, RunID: t.RunID, Processes: t.Members, Named: t.named, Excludes: func(process proc.Info) bool {
			if seen[process.Identity] {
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

// StepsOf returns the step of a plan that covers each tree, or nil where there is none.
func StepsOf(plan *ending.Plan, trees []*Tree) []*ending.Step {
	byPID, byRun := map[int]*ending.Step{}, map[string]*ending.Step{}
	for _, step := range plan.Steps {
		if step.Kind == ending.Run {
			byRun[step.RunID] = step
		}
		for _, process := range step.Processes {
			byPID[process.PID] = step
		}
	}
	steps := make([]*ending.Step, len(trees))
	for i, tree := range trees {
		steps[i] = cmp.Or(byPID[tree.Root().PID], byRun[tree.RunID])
	}
	return steps
}
