// Package ending is the one way to end something from outside its run. A caller chooses
// Targets, Prepare says what of each goes and what stays, and CarryOut does just that.
// stop, sweep, orphans, the watcher, the live screen and the library differ only in how
// they choose.
package ending

import (
	"slices"

	"github.com/diewith/diewith/internal/end/result"
	"github.com/diewith/diewith/internal/survey/runs"
	"github.com/diewith/diewith/internal/sys/peers"
	"github.com/diewith/diewith/internal/sys/proc"
)

// Kind is what a Target is.
type Kind string

// The kinds.
const (
	Run      Kind = "run"
	Job      Kind = "job"
	Leftover Kind = "leftover"
)

// Target is one thing to end. It names runs by ID and processes by identity, so it means
// the same at any later look.
type Target struct {
	Kind Kind
	// RunID is the run that it is, or whose policy it obeys. It is "" outside any run.
	RunID string
	// Processes is empty for a Run. Otherwise it has the root first, and whatever they
	// start goes with them.
	Processes []proc.Info
	// Named are processes that go even if they are in use, as the root does.
	Named []proc.Info
	// Excludes, if set, keeps out a process although one of Processes has started it.
	Excludes func(proc.Info) bool
	// Unnamed are the agents, editors, shells and windows that Excludes keeps out, each with what it is.
	Unnamed result.Names
	// Output, if set, is a pipe or socket that only this target has as its stdout. It
	// shows whose a process is that starts and loses its parent during the stop.
	Output peers.Stream
}

// OfRun returns the Target for a whole run.
func OfRun(run *runs.Run) Target { return Target{Kind: Run, RunID: run.ID} }

// OfSweep returns a Target for each run of a survey. A run with no process left is among
// them only if there are processes that may have been its own, which are then reported.
func OfSweep(survey *runs.Survey) (targets []Target) {
	for _, run := range survey.Runs {
		targets = append(targets, OfRun(run))
	}
	for _, run := range survey.Dead {
		if survey.HasDoubts(run) {
			targets = append(targets, OfRun(run))
		}
	}
	return targets
}

// Separate leaves out each target that goes with another, and keeps the order of the rest.
func Separate(targets []Target) []Target {
	bySize := make([]int, len(targets))
	for i := range bySize {
		bySize[i] = i
	}
	slices.SortStableFunc(bySize, func(a, b int) int { return targets[b].size() - targets[a].size() })
	wholeRuns, covered, isSeparate := map[string]bool{}, map[proc.Identity]int{}, make([]bool, len(targets))
	targets = slices.Clone(targets)
	for _, i := range bySize {
		t := targets[i]
		if wholeRuns[t.RunID] {
			continue
		}
		if t.Kind == Run {
			wholeRuns[t.RunID], isSeparate[i] = true, true
			continue
		}
		if larger, found := covered[t.Processes[0].Identity]; found {
			targets[larger].Named = slices.Concat(targets[larger].Named, t.Processes[:1], t.Named)
			continue
		}
		for _, process := range t.Processes {
			covered[process.Identity] = i
		}
		isSeparate[i] = true
	}
	var separate []Target
	for i, t := range targets {
		if isSeparate[i] {
			separate = append(separate, t)
		}
	}
	return separate
}

func (t Target) size() int {
	if t.Kind == Run {
		return 1 << 30
	}
	return len(t.Processes)
}
