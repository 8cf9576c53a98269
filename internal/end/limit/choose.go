package limit

import (
	"cmp"
	"slices"

	"github.com/diewith/diewith/internal/end/jobs"
	"github.com/diewith/diewith/internal/sys/proc"
)

// crowdShare is the fraction of a whole below which a job is just one of a crowd.
// Ending it alone would change little, and what made the crowd would go on.
const crowdShare = 10

// choice is what to end.
type choice struct {
	// jobs is empty if the command itself is chosen. It has more than one for a
	// crowd that shares a process group, and then the oldest comes first.
	jobs []*jobs.Job
	held uint64
}

// choose finds the job that holds the most, counting its nested jobs with it. If
// one of those holds more than the job's own processes do, that one is chosen in
// its place, so that a shell or a terminal does not pay for what it has started.
// A tie spares the command, and after it the older job.
func choose(run *jobs.Tree, weigh func(proc.Info) uint64) choice {
	w := weights{own: map[*jobs.Job]uint64{}, all: map[*jobs.Job]uint64{}}
	w.add(&run.Job, weigh)
	chosen := choice{held: w.own[&run.Job]}
	for job := &run.Job; ; job = chosen.jobs[0] {
		inner := w.heaviestIn(job)
		if inner.held == 0 || inner.held < w.own[job] || !job.IsCommand() && inner.held < w.all[job]/crowdShare {
			return chosen
		}
		if chosen = inner; len(chosen.jobs) > 1 {
			return chosen
		}
	}
}

// weights has what each job holds, without and with its nested jobs.
type weights struct{ own, all map[*jobs.Job]uint64 }

func (w weights) add(job *jobs.Job, weigh func(proc.Info) uint64) {
	for _, process := range job.Own {
		w.own[job] += weigh(process)
	}
	w.all[job] = w.own[job]
	for _, nested := range job.Jobs {
		w.add(nested, weigh)
		w.all[job] += w.all[nested]
	}
}

// heaviestIn compares the jobs directly inside one. The orphans of a fork bomb
// are a job each, so where there is only a crowd, each process group counts as one.
func (w weights) heaviestIn(job *jobs.Job) (heaviest choice) {
	byAge := slices.SortedFunc(slices.Values(job.Jobs), func(a, b *jobs.Job) int {
		return cmp.Or(cmp.Compare(a.Root.Birth, b.Root.Birth), cmp.Compare(a.Root.PID, b.Root.PID))
	})
	for _, nested := range byAge {
		if w.all[nested] >= heaviest.held {
			heaviest = choice{jobs: []*jobs.Job{nested}, held: w.all[nested]}
		}
	}
	if heaviest.held >= w.all[job]/crowdShare {
		return heaviest
	}
	groups := map[int]choice{}
	for _, nested := range byAge {
		group := groups[nested.Root.PGID]
		group = choice{jobs: append(group.jobs, nested), held: group.held + w.all[nested]}
		if groups[nested.Root.PGID] = group; group.held > heaviest.held {
			heaviest = group
		}
	}
	return heaviest
}

// race notices a command that starts jobs faster than they can be ended.
type race struct {
	// last is what the run held at the last overrun, and lost counts the overruns in
	// a row at which it held more than at the one before.
	last uint64
	lost int
}

// hopeless records an overrun, and reports whether the command must take the blame.
func (r *race) hopeless(held, limit uint64) bool {
	const mostLost = 3
	if r.lost++; r.last == 0 || held <= r.last {
		r.lost = 0
	}
	r.last = held
	return r.lost >= mostLost && held/2 >= limit
}

// ceiling is how much something that is being ended may hold before it gets SIGKILL
// at once. It leaves room to clean up in, which can take memory and a few helpers.
func ceiling(limits Limits, passed resource, held uint64) Limits {
	const leastMemory, mostMemory, leastProcesses = 16 << 20, 256 << 20, 8
	if passed == memory {
		limits.Memory = held + min(max(limits.Memory/10, leastMemory), mostMemory)
	} else {
		limits.Processes = held + max(limits.Processes/10, leastProcesses)
	}
	return limits
}
