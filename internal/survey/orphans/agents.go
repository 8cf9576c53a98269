package orphans

import (
	"cmp"
	"slices"

	"github.com/diewith/diewith/internal/end/agents"
	"github.com/diewith/diewith/internal/sys/proc"
)

// Origin is an agent that a leftover's environment names.
type Origin struct {
	// Agent is the agent's name.
	Agent string
	// PID is 0 if the agent does not give it. Otherwise Alive says whether it still runs.
	PID   int
	Alive bool
}

func (o Origin) String() string {
	reason := "it was started from a shell of " + o.Agent
	switch {
	case o.PID == 0:
		return reason
	case o.Alive:
		return reason + ", which is still running"
	}
	return reason + ", which has exited"
}

// originsOf returns the agents that a process's environment names. If the process with an agent's PID
// is younger than this one, the agent has exited and its PID was reused.
func (m *machine) originsOf(row proc.Info, env environment) (origins []Origin) {
	for _, origin := range env.origins {
		now, found := m.Row(origin.PID)
		origins = append(origins, Origin{origin.Agent.Name, origin.PID, found && !now.Zombie && now.Birth <= row.Birth})
	}
	return origins
}

// witness returns the member whose environment says who started a tree. That is the root, or a
// descendant if the root has overwritten its environment, as npm does. A descendant in another session
// does not count, as an agent inside the tree may have started it.
func witness(members []*process) *process {
	i := slices.IndexFunc(members, func(p *process) bool { return p.SID == members[0].SID && len(p.origins) > 0 })
	return members[max(i, 0)]
}

// startedBy returns the agents that started a tree, leaving out any that is in the tree.
func startedBy(members []*process) []Origin {
	return slices.DeleteFunc(slices.Clone(witness(members).origins), func(o Origin) bool {
		return o.Alive && slices.ContainsFunc(members, func(member *process) bool { return member.PID == o.PID })
	})
}

// readRunsScript reports whether a process is a shell with a script among its arguments.
func readRunsScript(p proc.Info) bool {
	args, _ := proc.Args(p.PID) // its environment is hidden too, and says so
	_, runsScript := agents.ShellScript(args)
	return runsScript
}

func readWhyItStays(p proc.Info) string {
	args, _ := proc.Args(p.PID)
	why := agents.WhyItStays(args, nil)
	if agent := agents.Identify(args).Agent; why == "" && agent != nil {
		return "it is " + agent.Name
	}
	return why
}

// agentIn gives Signs.Agent for a whole tree.
func (m *machine) agentIn(t *Tree) string {
	for _, p := range []proc.Info{t.Root(), cmp.Or(t.witness, t.Root())} {
		if why := cmp.Or(agentReasons.Of(m.Snapshot, p), m.environmentOf(p).whyItStays); why != "" {
			return why
		}
	}
	for _, member := range t.Members[1:] {
		if agent := m.agents.Identify(member).Agent; agent != nil {
			return agent.Name + " runs in it"
		}
	}
	return ""
}
