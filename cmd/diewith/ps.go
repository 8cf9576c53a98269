//go:build linux || darwin || freebsd || openbsd || netbsd

package main

import (
	"cmp"
	"errors"
	"os"
	"slices"
	"time"

	"github.com/diewith/diewith/internal/format/flags"
	"github.com/diewith/diewith/internal/survey/live"
	"github.com/diewith/diewith/internal/survey/overview"
	"github.com/diewith/diewith/internal/survey/runs"
	"github.com/diewith/diewith/internal/sys/inspect"
	"github.com/diewith/diewith/internal/sys/proc"
	"github.com/diewith/diewith/internal/sys/spawn"
)

type psOptions struct {
	only                     filter
	withTree, asJSON, isLive bool
}

func psCommand() *command {
	o := &psOptions{}
	return &command{
		usage: "diewith ps [flags]",
		about: "List this user's runs. An orphaned one has processes and no diewith to watch them.\n" +
			"A job is a part of a run that can be ended alone, such as an agent's shell command.",
		flags: append(o.only.flags(),
			flags.Switch("tree", "show each run's jobs", &o.withTree),
			flags.Switch("live", "show runs, jobs and leftovers on a full screen, and end them from there", &o.isLive),
			flags.Switch("json", "print JSON", &o.asJSON)),
		run: func(rest []string) (int, error) {
			if err := noArguments("ps", rest); err != nil {
				return 0, err
			}
			if o.isLive {
				return o.runLive()
			}
			return o.run()
		},
	}
}

func (o *psOptions) runLive() (int, error) {
	if o.asJSON {
		return 0, usagef("--live draws a screen, and prints no JSON; use --tree --json")
	}
	if err := live.Check(); err != nil {
		return 0, usagef("%w; diewith ps --tree prints the runs once", err)
	}
	var match func(*runs.Run) bool
	if o.only != (filter{}) {
		match = o.only.matches
	}
	switch ended, err := live.Run(match); {
	case err != nil:
		return spawn.ExitFailure, err
	case ended != 0:
		return 128 + int(ended), nil
	}
	return 0, nil
}

func (o *psOptions) run() (int, error) {
	// A run that the filter leaves out may be nested in one that it matches.
	survey, err := (&filter{}).survey()
	if err != nil {
		return spawn.ExitFailure, err
	}
	complain(0, survey.Prune())
	list := listRuns(survey.Runs, o.only.matches)
	switch {
	case o.asJSON:
		err = printJSON(list.rows(o.withTree))
	case o.withTree:
		err = printTree(os.Stdout, list.parts)
	default:
		err = list.print(os.Stdout)
	}
	if err = errors.Join(err, survey.Refused); err != nil {
		return spawn.ExitFailure, err
	}
	return 0, nil
}

// runList is some runs, measured.
type runList struct {
	// parts holds the outermost of them, and runs all of them, oldest first.
	parts, runs []*overview.Part
	// holders has the run that each nested run is directly in.
	holders map[*runs.Run]*runs.Run
}

func listRuns(all []*runs.Run, match func(*runs.Run) bool) runList {
	everything := overview.Arrange(all)
	list := runList{parts: overview.Choose(everything, match), holders: map[*runs.Run]*runs.Run{}}
	new(overview.Meter).Measure(list.parts, &inspect.Inspector{})
	for part := range overview.All(everything...) {
		if part.Kind == overview.Run && match(part.Run) {
			list.runs = append(list.runs, part)
		}
		for _, inner := range part.Parts {
			if inner.Kind == overview.Run {
				list.holders[inner.Run] = part.Run
			}
		}
	}
	slices.SortFunc(list.runs, func(a, b *overview.Part) int { return a.Run.CompareAge(&b.Run.Record) })
	return list
}

// psRow's released figures include nested runs, and count a shared page for each
// process that has it. Those in Own add up over the rows.
type psRow struct {
	runJSON
	Age    float64 `json:"age_seconds"`
	Memory uint64  `json:"memory_bytes"`
	// CPU and Ports are nil where the system does not give them.
	CPU       *float64      `json:"cpu_seconds"`
	Ports     []int         `json:"ports"`
	Command   string        `json:"command"`
	Directory string        `json:"cwd"`
	Contain   string        `json:"contain"`
	Cgroup    string        `json:"cgroup,omitempty"`
	ParentID  string        `json:"parent_id,omitempty"`
	Sleep     *sleepJSON    `json:"sleep,omitempty"`
	Own       usageJSON     `json:"own"`
	Jobs      []jobJSON     `json:"jobs,omitzero"`
	Tree      []processJSON `json:"tree,omitempty"`
}

type sleepJSON struct {
	Asleep bool      `json:"asleep"`
	Since  time.Time `json:"since"`
	Why    string    `json:"why"`
}

type usageJSON struct {
	Processes int      `json:"processes"`
	Memory    uint64   `json:"footprint_bytes"`
	CPU       *float64 `json:"cpu_seconds"`
	Ports     []int    `json:"ports"`
}

type jobJSON struct {
	PID       int     `json:"pid"`
	Command   string  `json:"command"`
	Directory string  `json:"cwd"`
	Age       float64 `json:"age_seconds"`
	// Own leaves out the jobs and the runs that are nested in it.
	Own    usageJSON `json:"own"`
	Jobs   []jobJSON `json:"jobs"`
	RunIDs []string  `json:"run_ids"`
}

type processJSON struct {
	PID    int    `json:"pid"`
	PPID   int    `json:"ppid"`
	Comm   string `json:"comm"`
	Memory uint64 `json:"memory_bytes"`
}

func (l runList) rows(withTree bool) []psRow {
	rows := make([]psRow, 0, len(l.runs))
	for _, part := range l.runs {
		run, whole := part.Run, describeUsage(overview.Total(part))
		row := psRow{
			runJSON: describeRun(run, len(run.Members)), Age: part.Age.Seconds(), CPU: whole.CPU, Ports: whole.Ports,
			Command: commandOf(part), Directory: part.Directory,
			Contain: cmp.Or(run.Contain, "none"), Cgroup: run.Cgroup, Own: describeUsage(ownUsage(part)),
		}
		if holder := l.holders[run]; holder != nil {
			row.ParentID = holder.ID
		}
		if sleep := run.Sleep; sleep != nil {
			row.Sleep = &sleepJSON{sleep.Asleep, time.Unix(sleep.Since, 0).UTC(), sleep.Why}
		}
		for _, member := range run.Members {
			resident, _ := proc.Memory(member.PID()) // 0 if it has exited
			if row.Memory += resident; withTree {
				row.Tree = append(row.Tree, processJSON{member.PID(), member.Info().PPID, member.Info().Name, resident})
			}
		}
		if withTree {
			row.Jobs, _ = describeNested(part)
		}
		rows = append(rows, row)
	}
	return rows
}

// commandOf is "" where the arguments are hidden.
func commandOf(run *overview.Part) string {
	if run.Asleep() {
		return run.Command
	}
	return overview.CommandLine(run.Run.Leader().Identity)
}

// ownUsage is a run with its jobs, and without the runs that are nested in it.
func ownUsage(run *overview.Part) (own overview.Usage) {
	for part := range overview.All(run) {
		if part.Run == run.Run {
			own.Add(part.Usage)
		}
	}
	return own
}

func describeUsage(usage overview.Usage) usageJSON {
	described := usageJSON{Processes: usage.Processes, Memory: usage.Memory}
	if inspect.Check() == nil {
		described.CPU, described.Ports = new(usage.CPU.Round(time.Millisecond).Seconds()), append([]int{}, usage.Ports...)
	}
	return described
}

func describeNested(part *overview.Part) (jobs []jobJSON, runIDs []string) {
	jobs, runIDs = []jobJSON{}, []string{}
	for _, inner := range part.Parts {
		if inner.Kind == overview.Run {
			runIDs = append(runIDs, inner.Run.ID)
			continue
		}
		job := jobJSON{PID: inner.PID(), Command: inner.Command, Directory: inner.Directory, Age: inner.Age.Seconds(), Own: describeUsage(inner.Usage)}
		job.Jobs, job.RunIDs = describeNested(inner)
		jobs = append(jobs, job)
	}
	return jobs, runIDs
}
