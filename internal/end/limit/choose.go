package limit

import (
	"slices"

	"github.com/diewith/diewith/internal/end/jobs"
	"github.com/diewith/diewith/internal/sys/proc"
)

// Why is the ground on which a job or the command was blamed.
type Why string

// The grounds.
const (
	Grew    Why = "grew"
	Largest Why = "largest"
	// TooLarge is a command that is over the limit without any job.
	TooLarge Why = "too-large"
	// Outran is a command that starts jobs faster than they can be ended.
	Outran Why = "outran"
)

// evidence is what is known of each process at an overrun.
type evidence struct {
	held, grew weigher
	// wanted is true of a process that is in use or spared.
	wanted func(proc.Info) bool
}

type weigher func(proc.Info) float64

// choice is what to end.
type choice struct {
	// jobs is empty if the command itself is chosen. It has more than one for a
	// crowd that shares a process group, and then the oldest comes first.
	jobs []*jobs.Job
	why  Why
}

// choose is the whole policy. It blames the job that has grown the most lately, or else
// the largest, and what is in use or spared goes last. It blames the command only if that
// is what grew, or if no choice of jobs would bring the run under the limit.
func choose(run *jobs.Hierarchy, e evidence, limit uint64) choice {
	command := run.Own
	if e.held.sum(command) > float64(limit) {
		return choice{why: TooLarge}
	}
	if e.grew.sum(command) > e.grew.sum(run.All())/2 {
		return choice{why: Grew}
	}
	for _, among := range []func(weigher) weigher{e.unwanted, func(w weigher) weigher { return w }} {
		if grown := heaviest(run, among(e.grew)); grown != nil {
			return choice{grown, Grew}
		}
		if largest := heaviest(run, among(e.held)); largest != nil {
			return choice{largest, Largest}
		}
	}
	return choice{why: TooLarge}
}

func (e evidence) unwanted(weigh weigher) weigher {
	return func(p proc.Info) float64 {
		if e.wanted(p) {
			return 0
		}
		return weigh(p)
	}
}

func (w weigher) sum(processes []proc.Info) (total float64) {
	for _, process := range processes {
		total += w(process)
	}
	return total
}

// crowdShare is the fraction of a whole below which a job is just one of a crowd.
// Ending it alone would change little, and what made the crowd would go on.
const crowdShare = 10

// heaviest returns the job that weighs the most with its nested jobs, or nil if none weighs
// anything. A nested job that outweighs the job's own processes is chosen in its place, so
// that a shell or a terminal does not pay for what it has started.
func heaviest(run *jobs.Hierarchy, weigh weigher) []*jobs.Job {
	w := weights{own: map[*jobs.Job]float64{}, all: map[*jobs.Job]float64{}}
	w.add(&run.Job, weigh)
	chosen, _ := w.heaviestIn(&run.Job)
	for len(chosen) == 1 {
		inner, weight := w.heaviestIn(chosen[0])
		if inner == nil || weight < w.own[chosen[0]] || weight < w.all[chosen[0]]/crowdShare {
			break
		}
		chosen = inner
	}
	return chosen
}

// weights has what each job weighs, without and with its nested jobs.
type weights struct{ own, all map[*jobs.Job]float64 }

func (w weights) add(job *jobs.Job, weigh weigher) {
	w.own[job] = weigh.sum(job.Own)
	w.all[job] = w.own[job]
	for _, nested := range job.Jobs {
		w.add(nested, weigh)
		w.all[job] += w.all[nested]
	}
}

// heaviestIn compares the jobs directly inside one. Of those that weigh about the same, it
// takes the newest, which has the least work to lose.
func (w weights) heaviestIn(job *jobs.Job) (chosen []*jobs.Job, weight float64) {
	const aboutTheSame = 0.9
	byAge := slices.SortedFunc(slices.Values(job.Jobs), func(a, b *jobs.Job) int { return proc.ByAge(a.Root, b.Root) })
	most := 0.0
	for _, nested := range byAge {
		most = max(most, w.all[nested])
		if most > 0 && w.all[nested] >= aboutTheSame*most {
			chosen, weight = []*jobs.Job{nested}, w.all[nested]
		}
	}
	// The orphans of a fork bomb are a job each, so a crowd that shares a process group counts as one.
	groups, groupWeights := map[int][]*jobs.Job{}, map[int]float64{}
	for _, nested := range byAge {
		group := nested.Root.PGID
		if !nested.SharesGroup {
			groups[group], groupWeights[group] = append(groups[group], nested), groupWeights[group]+w.all[nested]
		}
		if len(groups[group]) > crowdShare && groupWeights[group] >= weight {
			chosen, weight = groups[group], groupWeights[group]
		}
	}
	if weight == 0 {
		return nil, 0
	}
	return chosen, weight
}
