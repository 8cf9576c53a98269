package watcher

import (
	"os"
	"regexp"
	"slices"
	"time"

	"github.com/diewith/diewith/internal/end/agents"
	"github.com/diewith/diewith/internal/end/idle"
	"github.com/diewith/diewith/internal/end/tree"
	"github.com/diewith/diewith/internal/survey/orphans"
	"github.com/diewith/diewith/internal/survey/runs"
	"github.com/diewith/diewith/internal/sys/inspect"
	"github.com/diewith/diewith/internal/sys/proc"
)

// observer makes each Look. All evidence is read afresh at each look. Only whether a
// process is an agent is remembered, until the process changes its name.
type observer struct {
	spare []*regexp.Regexp
	table tree.Table
}

// glance is the usual look. It also returns the detached leftovers.
func (o *observer) glance(at time.Duration) (Look, []*orphans.Tree, error) {
	ledger, err := runs.TakeInto(&o.table, runs.All)
	if err != nil {
		return Look{}, nil, err
	}
	inspector := &inspect.Inspector{}
	trees, err := orphans.Glance(ledger, inspector)
	return o.assemble(at, trees, inspector), trees, err
}

// examine is the look just before a signal, with all the checks of `orphans --end`.
func (o *observer) examine(at time.Duration) (Look, *orphans.Findings, error) {
	ledger, err := runs.TakeInto(&o.table, runs.All)
	if err != nil {
		return Look{}, nil, err
	}
	findings, err := orphans.In(ledger, orphans.Request{})
	if err != nil {
		return Look{}, nil, err
	}
	return o.assemble(at, findings.Trees, &inspect.Inspector{}), findings, nil
}

func (o *observer) agents() agents.Reader { return agents.Reader{Snapshot: &o.table.Snapshot} }

func (o *observer) assemble(at time.Duration, trees []*orphans.Tree, inspector *inspect.Inspector) Look {
	s := Look{At: at, SessionParents: map[proc.Identity]int{}}
	for _, process := range o.table.Rows {
		if process.SID == process.PID {
			s.SessionParents[process.Identity] = process.PPID
		}
		if agent := o.agents().OwnAgent(process); agent != nil {
			s.Agents = append(s.Agents, Agent{process.Identity, agent.Name})
		}
	}
	for _, leftover := range trees {
		if leftover.State == orphans.Detached {
			continue
		}
		s.Leftovers = append(s.Leftovers, Leftover{
			Tree: leftover, Sample: idle.Take(at, leftover.Members, inspector), Entangled: o.isEntangled(leftover),
			Foreign: isForeign(leftover.Root()), Spared: slices.ContainsFunc(leftover.Members, o.spares),
		})
	}
	return s
}

// isEntangled reports whether a member has a parent or a child that is no member. Such a child may be
// a nohup job that its shell waits for, or a run that would end with its launcher.
func (o *observer) isEntangled(leftover *orphans.Tree) bool {
	isMember := make(map[int]bool, len(leftover.Members))
	for _, member := range leftover.Members {
		isMember[member.PID] = true
	}
	for _, member := range leftover.Members {
		// A server does not wait for a daemon that it has detached, as a shell may.
		mayWait := leftover.State != orphans.Abandoned || agents.IsShell(member.Name) || member.Name == "setsid"
		for _, child := range o.table.Children(member.PID) {
			isDaemon := child.SID == child.PID && child.Name != "diewith"
			if !child.Zombie && !isMember[child.PID] && (mayWait || !isDaemon) {
				return true
			}
		}
	}
	return !leftover.Signs.Adopted && !leftover.OrphanedRun
}

func isForeign(process proc.Info) bool {
	ours := proc.Namespace()
	if ours == "" {
		return false
	}
	theirs, _ := os.Readlink(proc.Path(process.PID, "ns/pid")) // one that cannot be read is not ours
	return theirs != ours
}

// spares is also true of a command line that cannot be read.
func (o *observer) spares(process proc.Info) bool {
	if len(o.spare) == 0 {
		return false
	}
	line, err := proc.WholeLine(process.PID)
	return err != nil || slices.ContainsFunc(o.spare, func(pattern *regexp.Regexp) bool { return pattern.MatchString(line) })
}
