package limit

import (
	"github.com/diewith/diewith/internal/end/agents"
	"github.com/diewith/diewith/internal/end/drive"
	"github.com/diewith/diewith/internal/end/jobs"
	"github.com/diewith/diewith/internal/end/result"
	"github.com/diewith/diewith/internal/end/stop"
	"github.com/diewith/diewith/internal/end/tree"
	"github.com/diewith/diewith/internal/format/eventlog"
	"github.com/diewith/diewith/internal/sys/proc"
	"github.com/diewith/diewith/internal/sys/snapshot"
)

// overrun acts on a sample that is over a limit. own is the run's driver.
func (l *Limiter) overrun(s *sample, passed resource, own *drive.Driver) {
	if l.activeStop != nil {
		if l.activeStop.driver.State.Phase < stop.Killing {
			l.run.Log.Logf(eventlog.Verbose, "stop", l.run.Command.PID, "what is being ended has gone on growing, so it gets SIGKILL now")
		}
		l.activeStop.driver.Fire(stop.Force, result.Cause{})
		l.pacer.postpone(s.at, s.cost)
		return
	}
	run := jobs.SplitRun(s.rows, l.run.Command.Identity, agents.Reader{Snapshot: &snapshot.Snapshot{}})
	o := Overrun{passed: passed, total: passed.of(s.total()), limit: passed.of(Amount(l.limits))}
	facts := l.evidence(s, passed, len(run.Jobs) > 1 || len(run.Jobs) == 1 && len(run.Jobs[0].Jobs) > 0)
	chosen, blamed := choose(run, facts, o.limit), run.Own
	if l.races[passed].hopeless(o.total, o.limit) {
		chosen, blamed = choice{why: Outran}, s.rows
	}
	first, room := l.run.Command, o.total
	o.WholeRun = len(chosen.jobs) == 0
	if !o.WholeRun {
		first, blamed = chosen.jobs[0].Root, nil
		for _, job := range chosen.jobs {
			blamed = append(blamed, job.All()...)
		}
		room = uint64(facts.held.sum(blamed))
	}
	o.PID, o.Why, o.held, o.args = l.run.OuterPID(first.PID), chosen.why, uint64(facts.held.sum(blamed)), commandLine(first)
	if o.WholeRun {
		own.Fire(stop.Timeout, result.Cause{Reason: passed.reason(), Text: o.String(), PID: o.PID})
		l.activeStop = &limitStop{finder: l.run.Finder, driver: own, passed: passed, wholeRun: true}
	} else {
		l.activeStop = l.endJobs(chosen.jobs, blamed, passed)
	}
	l.restart(ceiling(l.limits, passed, room))
	l.run.Report(o)
}

func (l *Limiter) evidence(s *sample, passed resource, severalJobs bool) evidence {
	holds, stays := map[proc.Identity]float64{}, map[proc.Identity]bool{}
	for _, row := range s.rows {
		holds[row.Identity] = float64(s.weigher(passed)(row))
	}
	grew := l.growth[passed].lately(s.at, passed.of(Amount(l.limits)), holds)
	if severalJobs { // finding what is in use takes time, in which a runaway goes on
		options := tree.Options{Command: l.run.Command, Spare: l.run.Stop.Spare, Inherited: l.run.Inherited, System: l.run.System}
		for _, process := range tree.NewEnder(l.run.Finder, options).Staying() {
			stays[process.Identity] = true
		}
	}
	return evidence{
		held:   func(p proc.Info) float64 { return holds[p.Identity] },
		grew:   func(p proc.Info) float64 { return grew[p.Identity] },
		wanted: func(p proc.Info) bool { return stays[p.Identity] },
	}
}

func (l *Limiter) endJobs(chosen []*jobs.Job, rows []proc.Info, passed resource) *limitStop {
	var roots []proc.Info
	for _, job := range chosen {
		roots = append(roots, job.Root)
	}
	finder := tree.NewSubset(l.run.System, l.run.Finder, rows)
	driver := drive.ForJob(l.run.Stop, finder, l.run.Table, roots...)
	driver.Stop()
	driver.Advance()
	return &limitStop{finder: finder, driver: driver, passed: passed}
}

// race notices when a command starts jobs faster than they can be ended.
type race struct {
	// last is what the run held at the last overrun, and lost counts the overruns in
	// a row at which it held more than at the one before.
	last uint64
	lost int
}

// hopeless records an overrun, and reports whether the command must take the blame.
func (r *race) hopeless(held, limit uint64) bool {
	const mostLost = 3
	r.lost++
	if r.last == 0 || held <= r.last {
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
