// Package watcher ends leftovers with nobody there to ask, and tells the user about what
// it may not end. A wrong kill is far worse than a missed one, so a tree goes only when
// one rule has held at every look for a whole period, and whatever is in doubt stays.
//
// look.go turns the machine into a [Look]. verdict.go and notices.go are pure
// functions of a series of those. watch.go acts on what they say.
package watcher

import (
	"slices"
	"time"

	"github.com/diewith/diewith/internal/end/idle"
	"github.com/diewith/diewith/internal/survey/orphans"
	"github.com/diewith/diewith/internal/sys/proc"
)

// Look is what one look at the machine has found.
type Look struct {
	// At is the time that has been watched so far.
	At time.Duration
	// Resumed says that the watcher was not running for part of the time since the last
	// look, as when the machine has slept. Every count then starts from zero.
	Resumed bool
	// Leftovers are the abandoned trees and the suspects.
	Leftovers []Leftover
	// Agents are this user's living agents and editors.
	Agents []Agent
	// SessionParents gives the parent of each process that leads a session.
	SessionParents map[proc.Identity]int
}

// Agent is a process of an agent or an editor.
type Agent struct {
	proc.Identity
	Name string
}

// Leftover is a tree that has lost its parent, with the evidence about it.
type Leftover struct {
	*orphans.Tree
	Sample idle.Sample
	// Entangled says that a parent or a child of one of its members is alive and is to stay.
	Entangled bool
	// Foreign says that it is in another PID namespace, so the PIDs in its environment mean nothing here.
	Foreign bool
	// Spared says that --spare matches one of its members.
	Spared bool
}

// Due is a leftover that is to be ended.
type Due struct {
	*orphans.Tree
	Reason string
}

// Judge holds what the looks so far have shown. Before the first, only After is set.
type Judge struct {
	// After is how long a rule must hold.
	After time.Duration

	cases          map[proc.Identity]record
	agents         []Agent
	sessionParents map[proc.Identity]int
}

// record is what is remembered of one leftover.
type record struct {
	sample idle.Sample
	// held says which rules held at the last look, and since says when each began to.
	held  [len(rules)]bool
	since [len(rules)]time.Duration
	// seenAgents are the names of its origins that have been seen alive.
	seenAgents []string
	// sessionGiven says that its root was seen leading a session under its agent.
	sessionGiven bool
	// reported says that it has been due. It is never due again.
	reported bool
}

// rule is evidence against a tree, and how little the tree must be doing.
type rule struct {
	// evidence returns a clause, or "" if there is none. exited names the tree's agent if that has exited.
	evidence func(l Leftover, exited string) string
	// maySpin is set where the tree's work can go nowhere. Otherwise it must be idle.
	maySpin bool
}

var rules = [...]rule{
	{maySpin: true, evidence: func(l Leftover, _ string) string {
		return when(l.State == orphans.Abandoned && !l.OrphanedRun, "its stdin has no writer and its stdout has no reader")
	}},
	{maySpin: true, evidence: func(l Leftover, _ string) string {
		return when(l.LostChannel, "it is a worker whose channel to its dead parent is broken")
	}},
	{maySpin: true, evidence: func(l Leftover, exited string) string {
		return when(exited != "" && l.DirectoryDeleted && !isTended(l), exited+" has exited and its directory is deleted")
	}},
	{evidence: func(l Leftover, exited string) string {
		return when(exited != "" && !isTended(l), "it was started by "+exited+", which has exited")
	}},
	{evidence: func(l Leftover, _ string) string {
		return when(l.DirectoryDeleted && !isTended(l), "it has lost its parent and its directory is deleted")
	}},
	{evidence: func(l Leftover, _ string) string {
		return when(l.State == orphans.Abandoned && l.OrphanedRun && !isTended(l), "it is a run whose diewith is gone")
	}},
}

func when(holds bool, clause string) string {
	if holds {
		return clause
	}
	return ""
}

// isTended reports whether a tree may just be waiting: for input that can still come,
// or for the person in whose terminal it was started.
func isTended(l Leftover) bool { return l.Fed || l.Root().TTY != 0 }

// Next returns the judge after one more look, and the leftovers that have just become
// due. It leaves the old judge as it was, so a look can be taken again and replace this one.
func (j Judge) Next(s Look) (Judge, []Due) {
	next := Judge{After: j.After, cases: make(map[proc.Identity]record, len(s.Leftovers)), agents: s.Agents, sessionParents: s.SessionParents}
	var due []Due
	for _, l := range s.Leftovers {
		r := j.cases[l.Root().Identity]
		j.noteAgents(&r, l, s)
		exited, kept := r.exitedAgent(l, s.Agents), r.mustKeep(l)
		conduct := idle.Between(r.sample, l.Sample)
		r.sample = l.Sample
		for i, rule := range rules {
			evidence := rule.evidence(l, exited)
			wasQuiet := conduct.Idle() || rule.maySpin && conduct.Silent()
			if !r.held[i] || !wasQuiet || s.Resumed {
				r.since[i] = s.At
			}
			r.held[i] = evidence != "" && !kept
			if r.held[i] && s.At-r.since[i] >= j.After && !r.reported {
				r.reported = true
				due = append(due, Due{l.Tree, evidence + ", and " + rule.conduct()})
			}
		}
		next.cases[l.Root().Identity] = r
	}
	return next, due
}

func (r rule) conduct() string {
	if r.maySpin {
		return "it wrote nothing"
	}
	return "it was idle"
}

// noteAgents also looks at the last look, since a job often becomes a leftover at the
// moment when its agent exits.
func (j Judge) noteAgents(r *record, l Leftover, s Look) {
	formerParent, led := j.sessionParents[l.Root().Identity]
	for _, origin := range l.Origins {
		isOwner := func(a Agent) bool { return couldHaveStarted(a, origin, l) }
		if !slices.Contains(r.seenAgents, origin.Agent) && (slices.ContainsFunc(j.agents, isOwner) || slices.ContainsFunc(s.Agents, isOwner)) {
			r.seenAgents = append(slices.Clip(r.seenAgents), origin.Agent)
		}
		wasParent := func(a Agent) bool { return isOwner(a) && a.PID == formerParent }
		if led && (origin.PID != 0 && origin.PID == formerParent || slices.ContainsFunc(j.agents, wasParent)) {
			r.sessionGiven = true
		}
	}
}

func couldHaveStarted(a Agent, origin orphans.Origin, l Leftover) bool {
	return a.Name == origin.Agent && a.Birth <= l.Root().Birth
}

// exitedAgent names the agent that started a tree, if every agent that its environment names is known
// to have exited. An agent that gives no PID counts as exited only if we saw it alive, and no agent of
// that name that is older than the tree is left.
func (r *record) exitedAgent(l Leftover, living []Agent) (name string) {
	for _, origin := range l.Origins {
		exited := origin.PID != 0 && !origin.Alive
		if origin.PID == 0 {
			isOwner := func(a Agent) bool { return couldHaveStarted(a, origin, l) }
			exited = slices.Contains(r.seenAgents, origin.Agent) && !slices.ContainsFunc(living, isOwner)
		}
		if !exited {
			return ""
		}
		name = origin.Agent
	}
	return name
}

// mustKeep reports whether a tree stays whatever the evidence against it.
func (r *record) mustKeep(l Leftover) bool {
	evidence := l.Evidence
	evidence.Signs.SessionGiven = evidence.Signs.SessionGiven || r.sessionGiven
	if evidence.Wanted() != "" || l.OnTerminal || l.InLiveRun || l.Entangled || l.Foreign || l.Spared || l.Sample.Unreadable != nil {
		return true
	}
	return slices.ContainsFunc(l.Members, func(member proc.Info) bool {
		// An abandoned tree has only the members that are tied to it by a pipe. In any other,
		// a member with a session of its own may be a daemon.
		detached := member.SID != l.Root().SID && (l.State != orphans.Abandoned || l.OrphanedRun)
		return member.Stopped || detached
	})
}
