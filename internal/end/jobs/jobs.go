// Package jobs divides a run's processes into jobs, the parts that can be ended
// alone. It makes no system call.
package jobs

import (
	"cmp"
	"slices"

	"github.com/diewith/diewith/internal/sys/proc"
)

// Job is a subtree whose root has a process group of its own, or has lost its
// parent. The stages of a pipeline that a shell has put in one group are one job.
type Job struct {
	// Root is the job's oldest process.
	Root proc.Info
	// Own holds the processes that are in no nested job, parents first.
	Own []proc.Info
	// Jobs holds the jobs nested directly in this one.
	Jobs []*Job
	// Parent is the job that this one is nested in. It is nil for the command itself.
	Parent *Job
}

// Run is a run divided into jobs. The Job that it embeds is the command itself:
// its Own is what is in no job, and its Root is zero once the command has exited.
type Run struct {
	Job
	innermost map[int]*Job
}

// Split divides a run's processes, which may come in any order, and must not
// include the run's own diewith. Zombies are left out.
func Split(processes []proc.Info, command proc.Identity) *Run {
	living := slices.DeleteFunc(slices.Clone(processes), func(p proc.Info) bool { return p.Zombie })
	slices.SortFunc(living, func(a, b proc.Info) int {
		return cmp.Or(cmp.Compare(a.Birth, b.Birth), cmp.Compare(a.PID, b.PID))
	})
	births := make(map[int]proc.Birth, len(living))
	for _, p := range living {
		births[p.PID] = p.Birth
	}
	var roots []proc.Info
	children := map[int][]proc.Info{}
	for _, p := range living {
		// A parent that is younger than its child is a stranger with a reused PID.
		if birth, found := births[p.PPID]; found && birth <= p.Birth {
			children[p.PPID] = append(children[p.PPID], p)
		} else {
			roots = append(roots, p)
		}
	}
	run := &Run{innermost: make(map[int]*Job, len(living))}
	// Rows that were read at different times can form a loop, which has no root.
	for _, p := range slices.Concat(roots, living) {
		switch {
		case run.innermost[p.PID] != nil:
		case p.Is(command):
			run.Root = p
			run.place(p, &run.Job, children)
		default:
			run.place(p, run.nest(p), children)
		}
	}
	return run
}

// place puts a process in a job, and its descendants in that job or in nested ones.
func (r *Run) place(p proc.Info, job *Job, children map[int][]proc.Info) {
	job.Own, r.innermost[p.PID] = append(job.Own, p), job
	pipelines := map[int]*Job{}
	for _, child := range children[p.PID] {
		switch {
		case r.innermost[child.PID] != nil:
		case child.PGID == p.PGID:
			r.place(child, job, children)
		case child.SID != p.SID:
			// It leads a session, or p is a subreaper and has adopted it.
			r.place(child, job.nest(child), children)
		default:
			if pipelines[child.PGID] == nil {
				pipelines[child.PGID] = job.nest(child)
			}
			r.place(child, pipelines[child.PGID], children)
		}
	}
}

func (j *Job) nest(root proc.Info) *Job {
	nested := &Job{Root: root, Parent: j}
	j.Jobs = append(j.Jobs, nested)
	return nested
}

// Innermost returns the innermost job that contains a process. That is the
// command itself for a process in no job, and nil for one that is not in the run.
func (r *Run) Innermost(pid int) *Job { return r.innermost[pid] }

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
