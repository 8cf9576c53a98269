package overview

import (
	"slices"
	"strings"

	"github.com/diewith/diewith/internal/end/agents"
	"github.com/diewith/diewith/internal/sys/proc"
	"github.com/diewith/diewith/internal/sys/snapshot"
)

// ownAgents is a jobs.Facts that knows only this user's agents.
type ownAgents struct{ agents.Reader }

func (o ownAgents) Identify(p proc.Info) agents.Match {
	match := o.Reader.Identify(p)
	if match.Agent != nil && o.OwnAgent(p) == nil {
		return agents.Match{}
	}
	return match
}

// IsInteractive matters only to an ending, which looks afresh.
func (ownAgents) IsInteractive(proc.Info) bool { return false }

// starters are the agents that a process's environment names by their PID.
type starters struct {
	all []starter
	// readable is false if the environment is hidden, or a title has overwritten it.
	readable bool
}

type starter struct {
	agents.Origin
	// moved says that the session has moved to the background, and PID is its new one.
	moved bool
}

var startersOf = snapshot.Fact[starters]{Read: readStarters}

func readStarters(p proc.Info) (s starters) {
	env, _ := proc.Environ(p.PID)
	s.readable = slices.ContainsFunc(env, func(entry string) bool { return strings.HasPrefix(entry, "PATH=") })
	for _, origin := range agents.Origins(env) {
		pid, moved := origin.Background(env)
		if moved {
			origin.PID = pid
		}
		s.all = append(s.all, starter{origin, moved})
	}
	return s
}
