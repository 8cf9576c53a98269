//go:build linux || darwin || freebsd || openbsd || netbsd

package main

import (
	"cmp"
	"time"

	"github.com/diewith/diewith/internal/survey/overview"
	"github.com/diewith/diewith/internal/survey/runs"
	"github.com/diewith/diewith/internal/sys/inspect"
	"github.com/diewith/diewith/internal/sys/proc"
)

// psRow's released figures include nested runs, and count a shared page for each
// process that has it. Those in Own add up over the rows.
type psRow struct {
	Kind overview.Kind `json:"kind"`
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
	Saved  uint64    `json:"saved_bytes"`
}

type usageJSON struct {
	Processes int      `json:"processes"`
	Zombies   int      `json:"zombies"`
	Memory    uint64   `json:"footprint_bytes"`
	CPU       *float64 `json:"cpu_seconds"`
	Ports     []int    `json:"ports"`
}

// jobJSON describes a job or an agent.
type jobJSON struct {
	Kind      overview.Kind `json:"kind"`
	PID       int           `json:"pid"`
	Name      string        `json:"name"`
	Label     string        `json:"label"`
	Command   string        `json:"command"`
	Directory string        `json:"cwd"`
	Age       float64       `json:"age_seconds"`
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

// psJSON takes runs and agents.
func psJSON(parts []*overview.Part, view overview.View, withTree bool) []any {
	rows := make([]any, len(parts))
	for i, part := range parts {
		if part.Kind == overview.Run {
			rows[i] = describeRunPart(part, view.Holders[part.Run], withTree)
		} else {
			rows[i] = describeJob(part)
		}
	}
	return rows
}

// describeRunPart takes the run that this one is nested in, or nil.
func describeRunPart(part *overview.Part, holder *runs.Run, withTree bool) psRow {
	run, whole := part.Run, describeUsage(overview.Total(part))
	row := psRow{
		Kind: part.Kind, runJSON: describeRun(run, len(run.Members)), Age: part.Age.Seconds(), CPU: whole.CPU, Ports: whole.Ports,
		Command: commandOf(part), Directory: part.Directory,
		Contain: cmp.Or(run.Contain, "none"), Cgroup: run.Cgroup, Own: describeUsage(ownUsage(part)),
	}
	if holder != nil {
		row.ParentID = holder.ID
	}
	if sleep := run.Sleep; sleep != nil {
		row.Sleep = &sleepJSON{sleep.Asleep, time.Unix(sleep.Since, 0).UTC(), sleep.Why, part.Saved}
	}
	for _, member := range run.Members {
		resident, _ := proc.Memory(member.PID) // 0 if it has exited
		row.Memory += resident
		if withTree {
			row.Tree = append(row.Tree, processJSON{member.PID, member.PPID, member.Name, resident})
		}
	}
	if withTree {
		row.Jobs = describeJob(part).Jobs
	}
	return row
}

// commandOf is "" where a run's arguments are hidden.
func commandOf(part *overview.Part) string {
	if part.Kind != overview.Run || part.Asleep() {
		return part.Command
	}
	return overview.CommandLine(part.Run.Leader().Identity)
}

// ownUsage is a run or an agent with its jobs, and without what has a row of its own.
func ownUsage(part *overview.Part) overview.Usage {
	own := part.Usage
	for _, inner := range part.Parts {
		if inner.Kind == overview.Job || inner.Kind == overview.Agent && inner.Run != nil {
			own.Add(ownUsage(inner))
		}
	}
	return own
}

func describeUsage(usage overview.Usage) usageJSON {
	described := usageJSON{Processes: usage.Processes, Zombies: usage.Zombies, Memory: usage.Memory}
	if inspect.Check() == nil {
		described.CPU, described.Ports = new(usage.CPU.Round(time.Millisecond).Seconds()), append([]int{}, usage.Ports...)
	}
	return described
}

func describeJob(part *overview.Part) jobJSON {
	job := jobJSON{
		Kind: part.Kind, PID: part.PID(), Name: part.Name, Label: part.Brief, Command: part.Command, Directory: part.Directory,
		Age: part.Age.Seconds(), Own: describeUsage(part.Usage), Jobs: []jobJSON{}, RunIDs: []string{},
	}
	for _, inner := range part.Parts {
		if inner.Kind == overview.Run {
			job.RunIDs = append(job.RunIDs, inner.Run.ID)
		} else {
			job.Jobs = append(job.Jobs, describeJob(inner))
		}
	}
	return job
}
