package runs

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/diewith/diewith/internal/end/drive"
	"github.com/diewith/diewith/internal/end/jobs"
	"github.com/diewith/diewith/internal/end/tree"
	"github.com/diewith/diewith/internal/sys/proc"
)

// Job is a part of a run that has been chosen to be ended alone.
type Job struct {
	Run *Run
	// Processes is what will go, parents first. It is never empty.
	Processes []proc.Info
	// Spared counts what the run's own rules keep of the jobs nested in it.
	Spared int
}

// Root is the job's first process.
func (j *Job) Root() proc.Info { return j.Processes[0] }

// Has reports whether ending the job ends a process.
func (j *Job) Has(pid int) bool {
	return slices.ContainsFunc(j.Processes, func(p proc.Info) bool { return p.PID == pid })
}

// Split divides the run into jobs. The runs nested in it are included.
func (r *Run) Split() *jobs.Run {
	rows := make([]proc.Info, len(r.Members))
	for i, member := range r.Members {
		rows[i] = member.Info()
	}
	return jobs.Split(rows, proc.Identity(r.Spawn.Command))
}

// HoldsUs reports whether this process is inside the run, and so cannot end it.
func (r *Run) HoldsUs() bool { return len(r.Shielded) > 0 }

// JobsOf returns the innermost jobs that hold some of the run's processes. It
// returns none if one of those cannot be ended alone.
func (r *Run) JobsOf(pids ...int) (found []*Job) {
	split := r.Split()
	// Parents come first, so a job is found before those that are nested in it.
	members := slices.DeleteFunc(r.PIDs(), func(pid int) bool { return !slices.Contains(pids, pid) })
	for _, pid := range members {
		if slices.ContainsFunc(found, func(job *Job) bool { return job.Has(pid) }) {
			continue
		}
		job := r.jobOf(pid, split)
		if job == nil {
			return nil
		}
		found = append(found, job)
	}
	return found
}

func (r *Run) jobOf(pid int, split *jobs.Run) *Job {
	job := split.Innermost(pid)
	if job == nil || slices.Contains(r.shield, pid) {
		return nil
	}
	processes := job.All()
	if slices.ContainsFunc(processes, func(p proc.Info) bool { return slices.Contains(r.shield, p.PID) }) {
		// We are in that job too, as in `server & test; diewith stop --port N`.
		processes = branchOf(pid, processes, r.shield)
	} else if job.IsCommand() {
		return nil
	}
	// The run's rules spare a daemon that the job has started, but not the job itself.
	ending := map[int]bool{}
	r.Ender.Each(func(member *tree.Member) { ending[member.PID()] = true })
	spared := func(p proc.Info) bool { return !ending[p.PID] }
	all := len(processes)
	if !slices.ContainsFunc(processes, func(p proc.Info) bool { return spared(p) && split.Innermost(p.PID) == job }) {
		processes = slices.DeleteFunc(processes, spared)
	}
	return &Job{Run: r, Processes: processes, Spared: all - len(processes)}
}

// branchOf returns the largest subtree that holds a process and none of the trunk.
// The processes come parents first.
func branchOf(pid int, processes []proc.Info, trunk []int) []proc.Info {
	tops := map[int]int{}
	for _, p := range processes {
		if top, found := tops[p.PPID]; found {
			tops[p.PID] = top
		} else if !slices.Contains(trunk, p.PID) {
			tops[p.PID] = p.PID
		}
	}
	return slices.DeleteFunc(processes, func(p proc.Info) bool { return tops[p.PID] != tops[pid] })
}

// StopJobs ends jobs of the survey's runs, each with its run's grace period but no
// more than limit, and returns when they are gone or nothing more can be done.
func StopJobs(ctx context.Context, survey *Survey, chosen []*Job, limit time.Duration) []Result {
	enders, byGrace := make([]*tree.Ender, len(chosen)), map[time.Duration][]drive.Tree{}
	for i, job := range chosen {
		grace := job.Run.recordedGrace()
		grace, enders[i] = min(grace, limit), tree.NewEnder(follow(job), tree.SpareRules{}, job.Root())
		byGrace[grace] = append(byGrace[grace], drive.Tree{Ender: enders[i]})
	}
	for _, grace := range slices.Sorted(maps.Keys(byGrace)) {
		driveAll(ctx, grace, survey, byGrace[grace])
	}
	results := make([]Result, len(chosen))
	for i, job := range chosen {
		r := Result{Run: job.Run, Job: job.Root(), Aftermath: enders[i].Aftermath()}
		r.Left, r.Spared.Count = enders[i].Survivors(), job.Spared
		// Some exit with their parent, before their own signal.
		r.Ended.Count = max(max(r.Ended.Count, len(job.Processes))-r.Left.Count, 0)
		results[i] = r
	}
	return results
}

// follower finds a job's processes among its run's: those that were chosen, and
// what they have started since.
type follower struct {
	run *Run
	// belongs has an answer for each process that has been seen.
	belongs map[proc.Identity]bool
	// groups holds the process groups that only the job had when it was chosen. They
	// show whose a process is that has started and lost its parent between two scans.
	groups map[int]bool
}

func follow(job *Job) *follower {
	f := &follower{run: job.Run, belongs: map[proc.Identity]bool{}, groups: map[int]bool{}}
	for _, p := range job.Processes {
		f.belongs[p.Identity], f.groups[p.PGID] = true, true
	}
	for _, member := range job.Run.Members {
		if p := member.Info(); !f.belongs[p.Identity] {
			f.belongs[p.Identity], f.groups[p.PGID] = false, false
		}
	}
	return f
}

func (f *follower) Walk(visit func(*tree.Member)) (steady bool) {
	return shielding{f.run}.Walk(func(member *tree.Member) {
		p := member.Info()
		if member.Parent != nil && !f.belongs[member.Parent.Info().Identity] {
			member.Parent = nil
		}
		if _, seen := f.belongs[p.Identity]; !seen {
			f.belongs[p.Identity] = member.Parent != nil || f.groups[p.PGID]
		}
		if f.belongs[p.Identity] {
			visit(member)
		}
	})
}
