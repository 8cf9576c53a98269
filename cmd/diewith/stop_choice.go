//go:build linux || darwin || freebsd || openbsd || netbsd

package main

import (
	"bufio"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/diewith/diewith/internal/format/display"
	"github.com/diewith/diewith/internal/survey/overview"
	"github.com/diewith/diewith/internal/survey/runs"
	"github.com/diewith/diewith/internal/sys/inspect"
	"github.com/diewith/diewith/internal/sys/proc"
	"github.com/diewith/diewith/internal/sys/terminal"
)

// choice is what stop will end.
type choice struct {
	runs []*runs.Run
	jobs []*runs.Job
}

// add takes a wish that matches one run to mean that run, or jobs of it. It reports
// false if the wish cannot be met, or was withdrawn.
func (c *choice) add(w wish, onlyJob bool) bool {
	run := w.matches[0]
	jobs := run.JobsOf(w.pids...)
	switch {
	case onlyJob && len(jobs) == 0 && run.HoldsUs():
		complain(0, fmt.Errorf("%s cannot be ended from here, as it is above this command or is part of %s itself; run diewith stop outside that run", w.what, run.Name))
		return false
	case onlyJob && len(jobs) == 0:
		complain(0, fmt.Errorf("%s is not a job that can be ended alone, but part of %s itself; to end all of that run: diewith stop %s", w.what, run.Name, run.ID))
		return false
	case slices.Contains(c.runs, run):
		return true
	case len(jobs) > 0 && run.HoldsUs():
		onlyJob = true
	case len(jobs) > 0 && !onlyJob && len(jobs[0].Processes) < len(run.Members) && canAsk():
		var answered bool
		if onlyJob, answered = askWhich(w.what, run, jobs); !answered {
			return false
		}
	}
	if onlyJob {
		c.jobs = append(c.jobs, jobs...)
	} else {
		c.runs = append(c.runs, run)
	}
	return true
}

// separateJobs leaves out the jobs that go with a chosen run or with another job.
func (c *choice) separateJobs() (separate []*runs.Job) {
	slices.SortStableFunc(c.jobs, func(a, b *runs.Job) int { return len(b.Processes) - len(a.Processes) })
	for _, job := range c.jobs {
		covers := func(larger *runs.Job) bool { return larger.Has(job.Root().PID) }
		if !slices.Contains(c.runs, job.Run) && !slices.ContainsFunc(separate, covers) {
			separate = append(separate, job)
		}
	}
	return separate
}

// canAsk is false in a script that has redirected any of our streams, or that runs
// in the background.
func canAsk() bool {
	return terminal.HeldOn(int(os.Stdin.Fd())) && terminalWidth(os.Stdout) > 0 && terminalWidth(os.Stderr) > 0
}

func askWhich(what string, run *runs.Run, jobs []*runs.Job) (onlyJob, answered bool) {
	width := terminalWidth(os.Stderr)
	t := table{titles: []string{"WHAT", "PID", "PROCESSES", "MEMORY", "CPU", "PORTS", "COMMAND"}, optional: []string{"CPU"}}
	add := func(kind overview.Kind, processes []proc.Info) {
		part := &overview.Part{Kind: kind, Run: run, Own: processes}
		new(overview.Meter).Measure([]*overview.Part{part}, &inspect.Inspector{})
		t.rows = append(t.rows, slices.Concat([]string{"the " + string(kind), fmt.Sprint(part.PID())}, usageCells(part.Usage), []string{part.Brief}))
	}
	for _, job := range jobs {
		add(overview.Job, job.Processes)
	}
	add(overview.Run, run.Split().All())
	printWrapped(os.Stderr, width, "", fmt.Sprintf("%s is in %s of the run %s.", what, display.Count(len(jobs), "job"), run.Name))
	t.print(os.Stderr, width)
	fmt.Fprint(os.Stderr, "End the job, the whole run, or nothing? [j/r/N] ")
	reply, err := bufio.NewReader(os.Stdin).ReadString('\n')
	if err != nil {
		fmt.Fprintln(os.Stderr)
		return false, false
	}
	reply = strings.ToLower(strings.TrimSpace(reply))
	onlyJob = reply == "j" || reply == "job"
	return onlyJob, onlyJob || reply == "r" || reply == "run"
}
