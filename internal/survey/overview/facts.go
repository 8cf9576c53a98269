package overview

import (
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/diewith/diewith/internal/end/agents"
	"github.com/diewith/diewith/internal/sys/proc"
)

// facts is a jobs.Facts that reads each process once, or until it has settled. That is
// enough for showing it. The zero value is ready.
type facts struct {
	known map[proc.Identity]*processFacts
	now   proc.Mark
	looks int
}

type processFacts struct {
	// name and look are the process's name and the look's number when it was first read.
	name string
	look int
	// settled says that it was then too old to be between its fork and its exec.
	settled bool

	match agents.Match
	// talkedTo and starters are nil until they are asked for.
	talkedTo *bool
	starters *starters
}

// starters are the agents that a process's environment names by their PID.
type starters struct {
	all []starter
	// readable is false if the environment is hidden, or a title has overwritten it.
	readable bool
	look     int
}

type starter struct {
	agents.Origin
	// moved says that the session has moved to the background, and PID is its new one.
	moved bool
}

// beginLook forgets the processes that have gone, once there are many of them.
func (f *facts) beginLook(table []proc.Info) {
	f.now, f.looks = proc.Now(), f.looks+1
	if f.known == nil {
		f.known = make(map[proc.Identity]*processFacts, len(table))
	}
	if len(f.known) > 2*len(table) {
		living := make(map[proc.Identity]bool, len(table))
		for _, p := range table {
			living[p.Identity] = true
		}
		maps.DeleteFunc(f.known, func(id proc.Identity, _ *processFacts) bool { return !living[id] })
	}
}

func (f *facts) of(p proc.Info) *processFacts {
	known := f.known[p.Identity]
	if known != nil && known.name == p.Name && (known.settled || known.look == f.looks) {
		return known
	}
	known = &processFacts{name: p.Name, look: f.looks, settled: f.now.Age(p.Identity) > time.Second, match: agents.Reader{}.Identify(p)}
	if known.match.Agent != nil {
		if owner, _ := proc.Owner(p.PID); owner != os.Getuid() {
			known.match = agents.Match{}
		}
	}
	f.known[p.Identity] = known
	return known
}

func (f *facts) Identify(p proc.Info) agents.Match { return f.of(p).match }

// IsInteractive matters only to an ending, which looks afresh.
func (*facts) IsInteractive(proc.Info) bool { return false }

func (f *facts) TalksTo(parent, child proc.Info) bool {
	known := f.of(child)
	if known.talkedTo == nil {
		known.talkedTo = new(agents.Reader{}.TalksTo(parent, child))
	}
	return *known.talkedTo
}

// startersOf reads an agent's job again now and then, as its session may have moved.
func (f *facts) startersOf(p proc.Info) (_ []starter, readable bool) {
	const looksBetweenReads = 5
	known := f.of(p)
	if s := known.starters; s != nil && (len(s.all) == 0 || f.looks-s.look < looksBetweenReads) {
		return s.all, s.readable
	}
	env, _ := proc.Environ(p.PID)
	s := &starters{look: f.looks, readable: slices.ContainsFunc(env, func(entry string) bool { return strings.HasPrefix(entry, "PATH=") })}
	for _, origin := range agents.Origins(env) {
		pid, moved := origin.Background(env)
		if moved {
			origin.PID = pid
		}
		s.all = append(s.all, starter{origin, moved})
	}
	known.starters = s
	return s.all, s.readable
}
