// Package jobs divides processes into jobs, the parts that can be ended alone. It
// makes no system call.
package jobs

import (
	"slices"

	"github.com/diewith/diewith/internal/end/agents"
	"github.com/diewith/diewith/internal/sys/proc"
)

// Facts is what a row of the process table does not say. agents.Reader reads them.
type Facts interface {
	Identify(proc.Info) agents.Match
	IsInteractive(proc.Info) bool
	TalksTo(parent, child proc.Info) bool
}

// Job is a subtree whose root has a process group of its own, has lost its parent, or
// is talked to by an agent. The stages of a pipeline that a shell has put in one group
// are one job.
type Job struct {
	// Root is the job's oldest process.
	Root proc.Info
	// Own holds the processes that are in no nested job, parents first.
	Own []proc.Info
	// Jobs holds the jobs nested directly in this one.
	Jobs []*Job
	// Parent is the job that this one is nested in. It is nil for the top of a Hierarchy.
	Parent *Job

	// Agent is set if Own holds an agent or an editor, and Daemon if that is a shared daemon.
	Agent  *agents.Agent
	Daemon bool
	// Stdio says that an agent talks to Root over both stdin and stdout.
	Stdio bool
	// SharesGroup says that Root is in its parent's process group, and so is a job only
	// for an agent's or a shell's sake. A run does not spare such a job.
	SharesGroup bool
}

// Hierarchy is some processes, divided into jobs. For a run, the Job that it embeds is the
// command itself: its Own is what is in no job, and its Root is zero once the command has
// exited. For a whole machine, that Job only holds the others.
type Hierarchy struct {
	Job
	nodes map[int]*node
}

// node is a process in its place.
type node struct {
	proc.Info
	parent   *node
	children []*node
	job      *Job
	// agent is set for an agent's own processes, and not for others in its group.
	agent       *agents.Agent
	interactive bool
}

// SplitRun divides a run's processes, which may come in any order, and must not include
// the run's own diewith. Zombies are left out.
func SplitRun(processes []proc.Info, command proc.Identity, facts Facts) *Hierarchy {
	return splitter{facts: facts, command: command}.split(processes)
}

// SplitAll divides a process table, or any part of one. Each agent is the root of a job
// here, as a desktop may start everything in one group.
func SplitAll(table []proc.Info, facts Facts) *Hierarchy {
	return splitter{facts: facts, agentsApart: true}.split(table)
}

type splitter struct {
	facts       Facts
	command     proc.Identity
	agentsApart bool
}

func (s splitter) split(processes []proc.Info) *Hierarchy {
	tree, living := &Hierarchy{nodes: make(map[int]*node, len(processes))}, make([]*node, 0, len(processes))
	for _, p := range processes {
		if !p.Zombie {
			tree.nodes[p.PID] = &node{Info: p}
			living = append(living, tree.nodes[p.PID])
		}
	}
	slices.SortFunc(living, func(a, b *node) int { return proc.ByAge(a.Info, b.Info) })
	var roots []*node
	for _, n := range living {
		// A parent that is younger than its child is a stranger with a reused PID.
		if parent := tree.nodes[n.PPID]; parent != nil && parent.Birth <= n.Birth {
			parent.children = append(parent.children, n)
		} else {
			roots = append(roots, n)
		}
	}
	// Rows that were read at different times can form a loop, which has no root.
	for _, n := range slices.Concat(roots, living) {
		switch {
		case n.job != nil:
		case n.Is(s.command):
			tree.Root = n.Info
			s.place(n, s.facts.Identify(n.Info), &tree.Job)
		default:
			s.place(n, s.facts.Identify(n.Info), tree.nest(n.Info))
		}
	}
	return tree
}

// place puts a process in a job, and its descendants in that job or in nested ones.
func (s splitter) place(n *node, match agents.Match, job *Job) {
	job.Own, n.job = append(job.Own, n.Info), job
	n.agent, n.interactive = match.Agent, s.facts.IsInteractive(n.Info)
	if job.Agent == nil {
		job.Agent, job.Daemon = match.Agent, match.Daemon
	}
	n.children = slices.DeleteFunc(n.children, func(child *node) bool { return child.job != nil })
	pipelines := map[int]*Job{}
	for _, child := range n.children {
		child.parent = n
		childMatch := s.facts.Identify(child.Info)
		if childMatch.Helper && childMatch.Agent == nil {
			childMatch.Agent = n.agent
		}
		s.place(child, childMatch, s.jobOf(child, childMatch, pipelines))
	}
}

// jobOf finds or makes the job of a process whose parent has been placed. pipelines has
// the jobs of its elder siblings, by their process group.
func (s splitter) jobOf(child *node, match agents.Match, pipelines map[int]*Job) *Job {
	parent := child.parent
	sameAgent := match.Agent != nil && match.Agent == parent.job.Agent
	if sameAgent && match.Helper {
		return parent.job
	}
	stdio := parent.agent != nil && s.facts.TalksTo(parent.Info, child.Info)
	newAgent := s.agentsApart && match.Agent != nil && !sameAgent
	sharesGroup := child.PGID == parent.PGID
	switch {
	// A child in another session leads it, or its parent is a subreaper and has adopted it.
	case stdio || newAgent || !sharesGroup && child.SID != parent.SID:
		job := parent.job.nest(child.Info)
		job.Stdio, job.SharesGroup = stdio, sharesGroup
		return job
	case sharesGroup:
		return parent.job
	case pipelines[child.PGID] == nil:
		pipelines[child.PGID] = parent.job.nest(child.Info)
	}
	return pipelines[child.PGID]
}

func (j *Job) nest(root proc.Info) *Job {
	nested := &Job{Root: root, Parent: j}
	j.Jobs = append(j.Jobs, nested)
	return nested
}

// Innermost returns the innermost job that contains a process. That is the
// command itself for a process in no job, and nil for one that is not in the tree.
func (h *Hierarchy) Innermost(pid int) *Job {
	if n := h.nodes[pid]; n != nil {
		return n.job
	}
	return nil
}

// IsCommand reports whether this is the command itself, which cannot be ended alone.
func (j *Job) IsCommand() bool { return j.Parent == nil }

// All returns the job's processes with those of its nested jobs, parents first.
func (j *Job) All() []proc.Info { return j.appendAll(nil) }

func (j *Job) appendAll(all []proc.Info) []proc.Info {
	all = append(all, j.Own...)
	for _, nested := range j.Jobs {
		all = nested.appendAll(all)
	}
	return all
}

// Workplace says whether a process is one that a person works in: it returns the name of
// its agent or editor, "an interactive shell", or "".
func (h *Hierarchy) Workplace(pid int) string {
	switch n := h.nodes[pid]; {
	case n != nil && n.agent != nil:
		return n.agent.Name
	case n != nil && n.interactive:
		return "an interactive shell"
	}
	return ""
}

// Around returns what a person means by naming a process, parents first: its innermost
// job, with the npm and sh that started it. If that would take in a Workplace or a process
// to keep, other than the named one and what is under it, then it is the largest subtree
// that does not. keep may be nil. Around returns nil for a process that is not in the tree.
func (h *Hierarchy) Around(pid int, keep func(proc.Info) bool) []proc.Info {
	top := h.nodes[pid]
	if top == nil {
		return nil
	}
	// Naming an agent means all of that agent, with its launcher and its helpers.
	named := top
	isKept := func(p proc.Info) bool {
		n := h.nodes[p.PID]
		ofNamedAgent := n.agent != nil && n.agent == named.agent && n.job == named.job
		return !ofNamedAgent && (h.Workplace(p.PID) != "" || keep != nil && keep(p))
	}
	for top.parent != nil && top.parent.job == top.job {
		if slices.ContainsFunc(top.parent.appendTree(nil, top), isKept) {
			return top.appendTree(nil, nil)
		}
		top = top.parent
	}
	var otherStages []proc.Info
	for _, p := range top.job.Own {
		if n := h.nodes[p.PID]; n != top && n.parent == top.parent {
			otherStages = n.appendTree(otherStages, nil)
		}
	}
	if slices.ContainsFunc(otherStages, isKept) {
		return top.appendTree(nil, nil)
	}
	return top.job.All()
}

// appendTree appends a process and its descendants, apart from the subtree at except.
func (n *node) appendTree(all []proc.Info, except *node) []proc.Info {
	if n == except {
		return all
	}
	all = append(all, n.Info)
	for _, child := range n.children {
		all = child.appendTree(all, except)
	}
	return all
}
