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

// originsOf takes a younger process with an agent's PID for a stranger.
func (m *machine) originsOf(row proc.Info, env environment) (origins []Origin) {
	for _, origin := range env.origins {
		now, found := m.rows[origin.PID]
		origins = append(origins, Origin{origin.Agent.Name, origin.PID, found && !now.Zombie && now.Birth <= row.Birth})
	}
	return origins
}

// witness returns the member whose environment speaks for a tree. That may be a
// descendant of a root that has overwritten its own, as npm does. It is never one in
// another session, which an agent inside the tree would have started.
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

// command is all that is kept of a process's arguments.
type command struct {
	// agent is the name of the agent or editor that it is, or "".
	agent string
	// runsScript says that it is a shell with a script among its arguments.
	runsScript bool
}

func readCommand(p proc.Info) (c command) {
	args, _ := proc.Args(p.PID) // its environment is hidden too, and says so
	if match := agents.Identify(args); match.Agent != nil {
		c.agent = match.Agent.Name
	}
	_, c.runsScript = agents.ShellScript(args)
	return c
}

// heldByAgent gives Signs.Agent for one process.
func (f *facts) heldByAgent(p proc.Info) string {
	return f.agentReasons.of(p, func(proc.Info) string {
		args, _ := proc.Args(p.PID)
		variables, _ := proc.Environ(p.PID)
		if why := agents.WhyItStays(args, variables); why != "" {
			return why
		}
		if agent := f.commandOf(p).agent; agent != "" {
			return "it is " + agent
		}
		return ""
	})
}

// agentIn gives Signs.Agent for a whole tree.
func (f *facts) agentIn(t *Tree) string {
	for _, p := range []proc.Info{t.Root(), cmp.Or(t.witness, t.Root())} {
		if why := f.heldByAgent(p); why != "" {
			return why
		}
	}
	for _, member := range t.Members[1:] {
		if agent := f.commandOf(member).agent; agent != "" {
			return agent + " runs in it"
		}
	}
	return ""
}
