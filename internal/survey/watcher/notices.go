package watcher

import (
	"fmt"
	"time"

	"github.com/diewith/diewith/internal/end/idle"
	"github.com/diewith/diewith/internal/format/display"
	"github.com/diewith/diewith/internal/sys/proc"
)

// The levels at which the user is told.
const (
	manyProcesses  = 1000
	shareOfMemory  = 4 // one part in this many
	leftoverMemory = 1 << 30
)

// Measures is what this user's agents and leftovers are using.
type Measures struct {
	// At and Resumed are as in a Look.
	At      time.Duration
	Resumed bool
	// Jobs are the jobs of agents and of leftovers, each without those nested in it.
	Jobs   []JobUse
	Agents []AgentUse
	// LeftoverMemory is what `orphans --end --suspects` would free.
	LeftoverMemory uint64
	// Capacity is the machine's memory, or 0 if that is unknown.
	Capacity uint64
}

// JobUse is the processor time that a job has used since it started.
type JobUse struct {
	Root proc.Info
	// Agent is the name of the agent that it runs under, or "" for a leftover.
	Agent string
	CPU   time.Duration
}

// AgentUse is what an agent holds, with its jobs.
type AgentUse struct {
	Agent
	Memory uint64
	// Processes counts zombies too.
	Processes int
}

// Notice is something for the user to decide.
type Notice struct {
	// Job is the root of the job that Text is about, and whose command belongs before it. It may be zero.
	Job  proc.Info
	Text string
}

// Noticer holds what the measures so far have shown. Before the first, only After is set.
type Noticer struct {
	// After is how long a job must hold a core.
	After time.Duration

	at            time.Duration
	jobs          map[proc.Identity]busyJob
	toldAgents    map[proc.Identity]bool
	toldLeftovers bool
}

type busyJob struct {
	cpu, busySince time.Duration
	told           bool
}

// Next returns the noticer after one more measurement, and what the user has not been told before.
func (n Noticer) Next(m Measures) (Noticer, []Notice) {
	next := Noticer{After: n.After, at: m.At, jobs: make(map[proc.Identity]busyJob, len(m.Jobs)), toldAgents: map[proc.Identity]bool{}}
	var notices []Notice
	for _, use := range m.Jobs {
		job, known := n.jobs[use.Root.Identity]
		load := idle.Conduct{Load: float64(use.CPU-job.cpu) / float64(max(m.At-n.at, 1))}
		if !known || m.Resumed || !load.FullCore() {
			job.busySince = m.At
		}
		if held := m.At - job.busySince; held >= n.After && !job.told {
			job.told = true
			notices = append(notices, use.notice(held))
		}
		job.cpu = use.CPU
		next.jobs[use.Root.Identity] = job
	}
	for _, use := range m.Agents {
		excess := use.excess(m.Capacity)
		if excess != "" && !n.toldAgents[use.Identity] {
			text := fmt.Sprintf("%s holds %s with its jobs. To choose one to end: diewith ps --live. To end all: diewith stop %d", use.Name, excess, use.PID)
			notices = append(notices, Notice{Text: text})
		}
		next.toldAgents[use.Identity] = excess != "" || n.toldAgents[use.Identity]
	}
	if m.LeftoverMemory >= leftoverMemory && !n.toldLeftovers {
		text := fmt.Sprintf("Leftovers hold %s. To end them: diewith orphans --end --suspects", display.Bytes(m.LeftoverMemory))
		notices = append(notices, Notice{Text: text})
	}
	// A total that hovers about the level is told once.
	next.toldLeftovers = m.LeftoverMemory >= leftoverMemory || n.toldLeftovers && m.LeftoverMemory >= leftoverMemory/2
	return next, notices
}

func (use JobUse) notice(held time.Duration) Notice {
	whose := "a leftover"
	if use.Agent != "" {
		whose = "a job of " + use.Agent
	}
	return Notice{use.Root, fmt.Sprintf("%s, has held a full core for %s. To end it: diewith stop %d", whose, display.Age(held), use.Root.PID)}
}

// excess says what an agent holds too much of, or returns "".
func (use AgentUse) excess(capacity uint64) string {
	switch {
	case capacity != 0 && use.Memory >= capacity/shareOfMemory:
		return display.Bytes(use.Memory) + " of memory"
	case use.Processes >= manyProcesses:
		return fmt.Sprintf("%d processes and zombies", use.Processes)
	}
	return ""
}
