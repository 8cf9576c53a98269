package overview

import (
	"cmp"
	"slices"
	"strings"

	"github.com/diewith/diewith/internal/end/jobs"
	"github.com/diewith/diewith/internal/survey/runs"
	"github.com/diewith/diewith/internal/sys/proc"
)

// arrangement puts each process in one part.
type arrangement struct {
	facts ownAgents
	// owners has the innermost run of each process that is in one, or nil for one of diewith's own.
	owners map[int]*runs.Run
	// anchors has each run under the process that stands for it in the run or job around it.
	anchors map[int]*runs.Run
	// placed has the runs that already have a part.
	placed map[*runs.Run]bool
	// lost has the jobs that have lost their parent, under the agent's job that started them.
	lost map[*jobs.Job][]*jobs.Job
	// daemons are the agents' daemons that are in no run. Their sessions share them, so
	// they are not shown under the one that started them.
	daemons []*Part
}

// arrange returns the outermost runs and the agents of the table, oldest first. The runs
// come oldest first too, and so each before those nested in it. The table may be nil.
func arrange(found []*runs.Run, table []proc.Info, facts ownAgents) []*Part {
	a := &arrangement{
		facts: facts, owners: map[int]*runs.Run{}, anchors: map[int]*runs.Run{},
		placed: map[*runs.Run]bool{}, lost: map[*jobs.Job][]*jobs.Job{},
	}
	for _, run := range found {
		diewith := run.Diewith()
		a.anchors[append(diewith, run.Leader().PID)[0]] = run
		for _, pid := range diewith {
			a.owners[pid] = nil
		}
		for _, member := range run.Members {
			a.owners[member.PID] = run
		}
	}
	top := a.ofAgents(table)
	for _, run := range found {
		if !a.placed[run] {
			top = append(top, a.ofRun(run))
		}
	}
	slices.SortStableFunc(top, func(x, y *Part) int { return cmp.Compare(x.birth(), y.birth()) })
	return top
}

// ofAgents returns a part for each agent that is in no run, and under no other agent.
func (a *arrangement) ofAgents(table []proc.Info) (top []*Part) {
	if !slices.ContainsFunc(table, func(p proc.Info) bool { return !p.Zombie && !a.inRun(p) && a.facts.Identify(p).Agent != nil }) {
		return nil
	}
	machine := jobs.SplitAll(table, a.facts)
	var outermost []*jobs.Job
	var search func(*jobs.Job)
	search = func(outer *jobs.Job) {
		for _, job := range outer.Jobs {
			if starter := a.starterOf(job, machine); starter != nil && !job.Daemon {
				a.lost[starter] = append(a.lost[starter], job)
			} else if job.Agent != nil && !a.inRun(job.Root) {
				outermost = append(outermost, job)
			} else if !a.inRun(job.Root) {
				search(job)
			}
		}
	}
	search(&machine.Job)
	for _, job := range outermost {
		top = append(top, a.ofJob(nil, job)...)
	}
	return append(top, a.daemons...)
}

func (a *arrangement) inRun(p proc.Info) bool {
	_, found := a.owners[p.PID]
	return found
}

// starterOf returns the living agent, in no run, that a job's environment names, or nil.
func (a *arrangement) starterOf(job *jobs.Job, machine *jobs.Hierarchy) *jobs.Job {
	if a.inRun(job.Root) {
		return nil
	}
	for _, process := range job.Own {
		named := startersOf.Of(a.facts.Snapshot, process)
		for _, starter := range named.all {
			// An agent that is younger than the job has only got the same PID.
			agent := machine.Innermost(starter.PID)
			if agent != nil && agent != job && agent.Agent == starter.Agent && !a.inRun(agent.Root) &&
				(agent.Root.Birth <= job.Root.Birth || starter.moved && job.Agent == nil) {
				return agent
			}
		}
		if named.readable {
			break
		}
	}
	return nil
}

func (a *arrangement) ofRun(run *runs.Run) *Part {
	a.placed[run] = true
	part := a.fill(&Part{Kind: Run, Run: run, job: &run.Split(a.facts).Job})
	if proxy, found := run.Proxy(); found {
		part.Own = append(part.Own, proxy)
	}
	return part
}

// ofJob returns one part, unless the job is only the way to other parts. run is nil
// outside any run.
func (a *arrangement) ofJob(run *runs.Run, job *jobs.Job) []*Part {
	part := a.fill(&Part{Kind: Job, Run: run, job: job, server: job.Stdio})
	if job.Agent != nil {
		part.Kind = Agent
	}
	// A run whose record we cannot see, as a host has kept DIEWITH_STATE_DIR from it,
	// still gets one row.
	onlyDiewith := !slices.ContainsFunc(part.Own, func(p proc.Info) bool { return !strings.HasPrefix(p.Name, "diewith") })
	switch {
	case len(part.Own) == 0 || onlyDiewith && len(part.Parts) > 0:
		for _, inner := range part.Parts {
			inner.server = inner.server || job.Stdio
		}
		return part.Parts
	case job.Daemon && run == nil:
		a.daemons = append(a.daemons, part)
		return nil
	}
	return []*Part{part}
}

// fill gives a part its processes, and the parts that are nested in it.
func (a *arrangement) fill(part *Part) *Part {
	for _, process := range part.job.Own {
		if inner := a.anchors[process.PID]; inner != nil && !a.placed[inner] {
			part.Parts = append(part.Parts, a.ofRun(inner))
		} else if owner, inRun := a.owners[process.PID]; owner == part.Run && inRun == (owner != nil) {
			part.Own = append(part.Own, process)
		}
	}
	for _, job := range slices.Concat(part.job.Jobs, a.lost[part.job]) {
		part.Parts = append(part.Parts, a.ofJob(part.Run, job)...)
	}
	return part
}
