package watcher

import (
	"slices"

	"github.com/diewith/diewith/internal/end/agents"
	"github.com/diewith/diewith/internal/end/jobs"
	"github.com/diewith/diewith/internal/survey/orphans"
	"github.com/diewith/diewith/internal/sys/proc"
	"github.com/diewith/diewith/internal/sys/snapshot"
	"github.com/diewith/diewith/internal/sys/usage"
)

// meter makes the Measures of one look.
type meter struct {
	Measures
	*jobs.Hierarchy
	ownAgents map[int]Agent
	table     *snapshot.Snapshot
	// leftovers holds the members of every leftover.
	leftovers map[int]bool
}

func measure(s Look, table agents.Reader, trees []*orphans.Tree) Measures {
	m := meter{Measures: Measures{At: s.At}, ownAgents: map[int]Agent{}, leftovers: map[int]bool{}, table: table.Snapshot}
	m.Capacity, _ = usage.Capacity() // with 0, no agent's memory is too much
	for _, agent := range s.Agents {
		m.ownAgents[agent.PID] = agent
	}
	var unwanted []proc.Info
	for _, tree := range trees {
		for _, member := range tree.Members {
			m.leftovers[member.PID] = true
		}
		if tree.State != orphans.Detached && tree.Wanted() == "" {
			unwanted = append(unwanted, tree.Members...)
		}
	}
	m.LeftoverMemory = memoryNear(leftoverMemory/2, unwanted)
	m.Hierarchy = jobs.SplitAll(table.Rows, table)
	for _, job := range m.Hierarchy.Jobs {
		m.visit(job, "", false)
	}
	return m.Measures
}

// visit takes the agent that a job is under, and whether a person started it by typing.
func (m *meter) visit(job *jobs.Job, agent string, typed bool) {
	at := slices.IndexFunc(job.Own, func(p proc.Info) bool { return m.ownAgents[p.PID].Name != "" })
	switch {
	case at >= 0:
		use, all := AgentUse{Agent: m.ownAgents[job.Own[at].PID]}, job.All()
		for _, process := range all {
			use.Processes += 1 + m.table.Zombies(process.PID)
		}
		use.Memory = memoryNear(m.Capacity/shareOfMemory, all)
		m.Agents, agent, typed = append(m.Agents, use), use.Name, false
	case agent == "" && !m.leftovers[job.Root.PID]:
	case typed || m.Workplace(job.Root.PID) != "":
		typed = true // such as a build in tmux, or in an editor's terminal
	default:
		use := JobUse{Root: job.Root, Agent: agent}
		for _, process := range job.Own {
			use.CPU += usage.CPU(process.PID)
		}
		m.Jobs = append(m.Jobs, use)
	}
	for _, nested := range job.Jobs {
		m.visit(nested, agent, typed)
	}
}

// memoryNear gives the figure that ps shows, which is costly to read. If a cheap estimate
// is far below the level, it gives the estimate.
func memoryNear(level uint64, processes []proc.Info) uint64 {
	if estimate := sum(usage.Estimate, processes); estimate < level/2 {
		return estimate
	}
	return sum(usage.Share, processes)
}

func sum(figure func(pid int) uint64, processes []proc.Info) (total uint64) {
	for _, process := range processes {
		total += figure(process.PID)
	}
	return total
}
