package choose

import (
	"fmt"
	"slices"

	"github.com/diewith/diewith/internal/end/jobs"
	"github.com/diewith/diewith/internal/survey/ending"
	"github.com/diewith/diewith/internal/survey/orphans"
	"github.com/diewith/diewith/internal/survey/runs"
	"github.com/diewith/diewith/internal/sys/proc"
)

// targetOf returns what a person means by a process: its job, or its run if it is in none
// of that run's jobs. what is how the person named it.
func (c *chooser) targetOf(pid int, what string) (ending.Target, error) {
	process := c.At(pid)
	alive := c.IsAlive(process.Identity)
	if run := c.runOf(pid); run != nil {
		return c.targetInRun(run, pid, what)
	}
	switch {
	case c.OnlyRuns:
		return ending.Target{}, &NoSingleRunError{What: what}
	case !alive:
		return ending.Target{}, fmt.Errorf("no run matches %d, and no process has that PID", pid)
	case pid == 1 || c.IsOurs(pid):
		return ending.Target{}, fmt.Errorf("%s cannot be ended from here, as this command descends from %s", what, process.Describe())
	}
	if reason, remedy := orphans.Managed(c.survey, pid); reason != "" {
		return ending.Target{}, fmt.Errorf("%s is left to its manager, as %s. %s", process.Describe(), reason, remedy)
	}
	if !c.mayName(process) {
		return ending.Target{}, fmt.Errorf("%s belongs to another user; to end it: sudo diewith stop %d", process.Describe(), pid)
	}
	return c.jobTarget(c.jobsAround(process), process, nil), nil
}

func (c *chooser) targetInRun(run *runs.Run, pid int, what string) (ending.Target, error) {
	tree := run.Split(c.agents)
	// A run's diewith, and a command that has exited, are in no job.
	if process := c.At(pid); c.IsAlive(process.Identity) && tree.Innermost(pid) != nil && !c.IsOurs(pid) {
		target := c.jobTarget(tree, process, nil)
		target.RunID = run.ID
		if !tree.Innermost(pid).IsCommand() || target.Processes[0].PID != tree.Root.PID {
			return target, nil
		}
	}
	switch {
	case c.OnlyJobs && run.HoldsUs():
		return ending.Target{}, fmt.Errorf("%s cannot be ended from here, as it is above this command or is part of %s itself; run diewith stop outside that run", what, run.Name)
	case c.OnlyJobs:
		return ending.Target{}, fmt.Errorf("%s is not a job that can be ended alone, but part of %s itself; to end all of that run: diewith stop %s", what, run.Name, run.ID)
	}
	return ending.OfRun(run), nil
}

// jobTarget returns the job of a process, with the npm and sh that started it. It reaches
// no further than an agent, an editor, an interactive shell or a window, above or below,
// nor up to a process that outside, which may be nil, reports.
func (m *machine) jobTarget(tree *jobs.Hierarchy, named proc.Info, outside func(proc.Info) bool) ending.Target {
	around := tree.Around(named.PID, func(p proc.Info) bool {
		return p.PID == 1 || m.IsOurs(p.PID) || m.Owner(p) != m.Owner(named) || outside != nil && outside(p) || m.inspector.HasWindow(p)
	})
	target, left := ending.Target{Kind: ending.Job, Named: []proc.Info{named}}, map[int]bool{}
	// Whoever names an editor or a browser means its own helpers too.
	isWorkplace := m.workplace(tree, named) != ""
	for _, p := range around {
		if left[p.PPID] {
			left[p.PID] = true
			continue
		}
		isHelper := p.PID == named.PID || isWorkplace && tree.Innermost(p.PID) == tree.Innermost(named.PID)
		if workplace := m.workplace(tree, p); workplace != "" && !isHelper {
			left[p.PID] = true
			target.Unnamed.Add(func() string { return p.Describe() + ", which is " + workplace })
			continue
		}
		target.Processes = append(target.Processes, p)
	}
	around = slices.DeleteFunc(around, func(p proc.Info) bool { return !left[p.PID] })
	target.Excludes = func(p proc.Info) bool {
		return left[p.PID] && slices.ContainsFunc(around, func(unnamed proc.Info) bool { return unnamed.Is(p.Identity) })
	}
	return target
}

// workplace says what a person works in that a process is, as in "an interactive shell",
// or returns "". Such a process is ended only when its own PID, or its run, is named.
func (m *machine) workplace(tree *jobs.Hierarchy, p proc.Info) string {
	if name := tree.Workplace(p.PID); name != "" || !m.inspector.HasWindow(p) {
		return name
	}
	return "a window"
}

// treeOf returns the jobs of a process's run, or outside a run those around it.
func (m *machine) treeOf(p proc.Info) *jobs.Hierarchy {
	if run := m.runOf(p.PID); run != nil && run.HasMember(p.PID) {
		return run.Split(m.agents)
	}
	return m.jobsAround(p)
}
