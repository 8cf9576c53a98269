//go:build linux || darwin || freebsd || openbsd || netbsd

package main

import (
	"fmt"
	"slices"

	"github.com/diewith/diewith/internal/survey/ending"
	"github.com/diewith/diewith/internal/sys/proc"
)

// targets takes a wish that matches one run to mean the jobs that hold its processes, or
// else that run.
func (w wish) targets(onlyJob bool) (targets []ending.Target, _ error) {
	run := w.matches[0]
	for _, member := range run.Members {
		if !slices.Contains(w.pids, member.PID()) {
			continue
		}
		job := run.JobOf(member.PID())
		if len(job) == 0 {
			targets = nil
			break
		}
		targets = append(targets, ending.Target{Kind: ending.Job, RunID: run.ID, Processes: job, Named: []proc.Info{member.Info()}})
	}
	switch {
	case len(targets) > 0:
		return targets, nil
	case onlyJob && run.HoldsUs():
		return nil, fmt.Errorf("%s cannot be ended from here, as it is above this command or is part of %s itself; run diewith stop outside that run", w.what, run.Name)
	case onlyJob:
		return nil, fmt.Errorf("%s is not a job that can be ended alone, but part of %s itself; to end all of that run: diewith stop %s", w.what, run.Name, run.ID)
	}
	return []ending.Target{ending.OfRun(run)}, nil
}
