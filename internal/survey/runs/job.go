package runs

import (
	"slices"

	"github.com/diewith/diewith/internal/end/jobs"
	"github.com/diewith/diewith/internal/sys/proc"
)

// Split divides the run into jobs. The runs nested in it are included.
func (r *Run) Split() *jobs.Run {
	rows := make([]proc.Info, len(r.Members))
	for i, member := range r.Members {
		rows[i] = member.Info()
	}
	return jobs.Split(rows, proc.Identity(r.Spawn.Command))
}

// JobOf returns the processes of the innermost job that holds one of the run's, parents
// first. It returns none if that process cannot be ended without the whole run.
func (r *Run) JobOf(pid int) []proc.Info {
	job := r.Split().Innermost(pid)
	if job == nil || slices.Contains(r.shield, pid) {
		return nil
	}
	processes := job.All()
	if slices.ContainsFunc(processes, func(p proc.Info) bool { return slices.Contains(r.shield, p.PID) }) {
		// We are in that job too, as in `server & test; diewith stop --port N`.
		return branchOf(pid, processes, r.shield)
	}
	if job.IsCommand() {
		return nil
	}
	return processes
}

// branchOf returns the largest subtree that holds a process and none of the trunk.
// The processes come parents first.
func branchOf(pid int, processes []proc.Info, trunk []int) []proc.Info {
	tops := map[int]int{}
	for _, p := range processes {
		if top, found := tops[p.PPID]; found {
			tops[p.PID] = top
		} else if !slices.Contains(trunk, p.PID) {
			tops[p.PID] = p.PID
		}
	}
	return slices.DeleteFunc(processes, func(p proc.Info) bool { return tops[p.PID] != tops[pid] })
}
