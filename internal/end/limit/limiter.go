package limit

import (
	"time"

	"github.com/diewith/diewith/internal/end/agents"
	"github.com/diewith/diewith/internal/end/drive"
	"github.com/diewith/diewith/internal/end/jobs"
	"github.com/diewith/diewith/internal/end/result"
	"github.com/diewith/diewith/internal/end/stop"
	"github.com/diewith/diewith/internal/end/tree"
	"github.com/diewith/diewith/internal/format/eventlog"
	"github.com/diewith/diewith/internal/format/text"
	"github.com/diewith/diewith/internal/sys/proc"
	"github.com/diewith/diewith/internal/sys/snapshot"
	"github.com/diewith/diewith/internal/sys/usage"
)

// Run is what a Limiter works on.
type Run struct {
	// Finder finds every process, spared or not: those rules are for the run's end.
	Finder tree.Finder
	// Snapshot, if set, is the process table that Finder reads.
	Snapshot *tree.Snapshot
	Command  proc.Info
	// Stop is how the run stops, which is how a job does.
	Stop drive.Options
	// OuterPID gives a process's number as the launcher knows it.
	OuterPID func(pid int) int
	// Report is told of each overrun, once the first signals have been sent.
	Report func(Overrun)
	Log    *eventlog.Logger
}

// Limiter keeps one run within its limits. The caller calls Advance when Wait has
// passed. The nil Limiter has no limits, and never asks to be woken.
type Limiter struct {
	run     Run
	limits  Limits
	started time.Time
	pacer   pacer
	exact   confirmation
	races   [len(resources)]race
	peaks   peaks

	meter meter
	// metered is nil unless the meter is at work.
	metered *metered
	// ending is nil unless something is being ended for a limit.
	ending *ending
	// unendable has what outlived its stop. Counting it would cost every other job.
	unendable map[proc.Identity]bool
	// retired says that the run is stopping, and nothing is left to do here.
	retired bool
}

// metered is why and since when the meter has a sample.
type metered struct {
	// ending is the Limiter's at that time.
	ending   *ending
	estimate uint64
	// suspected says that the run seemed to be over the limit.
	suspected     bool
	at, processor time.Duration
}

// ending is a stop that a limit began. While it lasts, only what it ends is
// sampled, against its ceiling.
type ending struct {
	finder tree.Finder
	driver *drive.Driver
	// ender is nil if this is the run's own stop.
	ender *tree.Ender
}

// New returns nil if there is no limit. withPeaks has it find the figures for Peak.
// It may take one of the runtime's threads for good.
func New(limits Limits, withPeaks bool) *Limiter {
	if limits == (Limits{}) {
		return nil
	}
	l := &Limiter{limits: limits, unendable: map[proc.Identity]bool{}}
	l.peaks.Peak = result.Peak{Processes: 1, HasMemory: withPeaks && usage.Check() == nil}
	if limits.Memory != 0 || l.peaks.HasMemory {
		l.meter = startMeter()
	}
	return l
}

// Begin starts the sampling. The command must not have been reaped.
func (l *Limiter) Begin(run Run) {
	if row, err := proc.Read(run.Command.PID); err == nil && run.Command.Birth == 0 {
		run.Command = row // PID 1 starts its command without reading that
	}
	l.run, l.started = run, time.Now()
	l.restart(l.limits)
}

// restart has the next sample taken soon, and judged by new limits.
func (l *Limiter) restart(limits Limits) {
	due := l.now() + hurriedPause
	l.pacer, l.exact = pacer{limits: limits, sampleDue: due, glanceDue: due}, confirmation{}
}

func (l *Limiter) now() time.Duration { return time.Since(l.started) }

// Peak returns the most that the samples have found.
func (l *Limiter) Peak() result.Peak {
	if l == nil {
		return result.Peak{}
	}
	return l.peaks.Peak
}

// Wait returns the time until Advance has something to do, or stop.Forever.
func (l *Limiter) Wait() time.Duration {
	if l == nil || l.retired {
		return stop.Forever
	}
	wait := l.pacer.due() - l.now()
	if l.metered != nil {
		wait = min(wait, max((l.now()-l.metered.at)/4, time.Millisecond))
	}
	if l.ending != nil && l.ending.ender != nil {
		wait = min(wait, l.ending.driver.Wait())
	}
	return wait
}

// Advance does what is due. own is the run's driver. Once that is stopping, no job
// is chosen any more, but one that was chosen keeps its deadline and its ceiling.
func (l *Limiter) Advance(own *drive.Driver) {
	if l == nil {
		return
	}
	l.advanceJob()
	if l.retired = l.ending == nil && own.State.Phase >= stop.StoppingCommand || own.State.Phase >= stop.Killing; l.retired {
		return
	}
	select {
	case s := <-l.meter.answered:
		l.measured(s, own)
	default:
	}
	if now := l.now(); now >= l.pacer.glanceDue && now < l.pacer.sampleDue {
		l.pacer.glance(now, usage.MachineLevel())
	}
	if l.now() >= l.pacer.sampleDue {
		l.sample(own)
	}
}

func (l *Limiter) advanceJob() {
	job := l.ending
	if job == nil || job.ender == nil {
		return
	}
	if job.driver.Advance(); job.driver.State.Phase != stop.Done {
		return
	}
	if !job.driver.Empty() {
		job.ender.Each(func(member *tree.Member) { l.unendable[member.Info().Identity] = true })
		if left := job.ender.Survivors(); left.Count > 0 {
			l.run.Log.Logf(eventlog.Notice, "warning", l.run.Command.PID, "left %s; the limits no longer count that", left.String())
		}
	}
	l.ending = nil
	l.restart(l.limits)
}

// sample takes the cheap figures, and acts on them or asks for exact ones.
func (l *Limiter) sample(own *drive.Driver) {
	began := processorTime()
	s := &sample{at: l.now(), level: usage.MachineLevel(), rows: l.list()}
	limits := l.pacer.limits
	s.rereadIfOver(limits, processes)
	if l.meter.asked != nil {
		s.estimate()
	}
	s.cost = processorTime() - began
	estimate := s.total()
	l.peaks.Processes = max(l.peaks.Processes, estimate.Processes)
	projected, wanted := l.exact.project(s, limits.Memory)
	likely := Amount{Memory: projected, Processes: estimate.Processes}
	switch {
	case limits.passedBy(estimate, processes):
		l.overrun(s, processes, own)
	case l.metered == nil && (wanted || l.peaks.worthMeasuring(s.at, estimate.Memory)):
		l.metered = &metered{ending: l.ending, estimate: estimate.Memory, suspected: limits.passedBy(likely, memory), at: l.now(), processor: processorTime()}
		l.peaks.measuring(estimate.Memory)
		l.pacer.postpone(s.at, s.cost)
		l.meter.asked <- s
	case wanted:
		l.pacer.postpone(s.at, s.cost)
	default:
		l.within(s, likely)
	}
}

func (l *Limiter) list() (rows []proc.Info) {
	if l.run.Snapshot != nil {
		_ = l.run.Snapshot.Refresh() // then nothing is found, and nothing is ended
	}
	finder := l.run.Finder
	if l.ending != nil {
		finder = l.ending.finder
	}
	// A process that changes its parent during the walk can be met twice.
	met := map[int]bool{}
	finder.Walk(func(member *tree.Member) {
		if row := member.Info(); row.Birth != 0 && !met[row.PID] && !l.unendable[row.Identity] {
			rows, met[row.PID] = append(rows, row), true
		}
	})
	return rows
}

// measured acts on exact figures.
func (l *Limiter) measured(s *sample, own *drive.Driver) {
	most := s.total().Memory + s.lost
	s.rereadIfOver(l.pacer.limits, memory)
	asked, held := *l.metered, s.total()
	cost := processorTime() - asked.processor
	l.metered = nil
	if held.Memory > l.peaks.Memory {
		l.run.Log.Logf(eventlog.Verbose, "peak", l.run.Command.PID, "the most memory so far: %s, in %s", text.Size(held.Memory), text.Count(len(s.rows)))
	}
	l.peaks.measured(l.now(), cost, held.Memory)
	if asked.suspected {
		s.cost += cost // the next sample may well need the same
	}
	switch {
	case asked.ending != l.ending: // they are about what has been dealt with since
	case l.pacer.limits.passedBy(held, memory):
		l.overrun(s, memory, own)
	default:
		l.exact = confirmation{held: most, at: s.at, cost: cost, estimate: asked.estimate, level: s.level.Memory}
		l.within(s, held)
	}
}

// within takes note of a sample that was under every limit.
func (l *Limiter) within(s *sample, held Amount) {
	if l.ending == nil {
		l.races = [len(resources)]race{}
	}
	l.pacer.record(s.at, s.cost, held, s.level)
}

func (l *Limiter) overrun(s *sample, passed resource, own *drive.Driver) {
	if l.ending != nil {
		if l.ending.driver.State.Phase < stop.Killing {
			l.run.Log.Logf(eventlog.Verbose, "stop", l.run.Command.PID, "what is being ended has gone on growing, so it gets SIGKILL now")
		}
		l.ending.driver.Fire(stop.Force, result.Cause{})
		l.pacer.postpone(s.at, s.cost)
		return
	}
	run := jobs.SplitRun(s.rows, l.run.Command.Identity, agents.Reader{Snapshot: &snapshot.Snapshot{}})
	chosen := choose(run, s.weigher(passed))
	o := Overrun{passed: passed, held: chosen.held, total: passed.of(s.total()), limit: passed.of(Amount(l.limits))}
	if l.races[passed].hopeless(o.total, o.limit) {
		chosen, o.held = choice{}, o.total
	}
	if o.WholeRun = len(chosen.jobs) == 0; o.WholeRun {
		o.PID, o.args = l.run.OuterPID(l.run.Command.PID), commandLine(l.run.Command)
		own.Fire(stop.Timeout, result.Cause{Reason: passed.reason(), Text: o.String(), PID: o.PID})
		l.ending = &ending{finder: l.run.Finder, driver: own}
		l.restart(ceiling(l.limits, passed, o.total))
	} else {
		o.PID, o.args = l.run.OuterPID(chosen.jobs[0].Root.PID), commandLine(chosen.jobs[0].Root)
		l.ending = l.endJobs(chosen.jobs)
		l.restart(ceiling(l.limits, passed, o.held))
	}
	l.run.Report(o)
}

func (l *Limiter) endJobs(chosen []*jobs.Job) *ending {
	var rows, roots []proc.Info
	for _, job := range chosen {
		rows, roots = append(rows, job.All()...), append(roots, job.Root)
	}
	finder := tree.NewPart(tree.Kernel(), l.run.Finder, rows)
	driver := drive.ForJob(l.run.Stop, finder, l.run.Snapshot, roots...)
	driver.Stop()
	driver.Advance()
	return &ending{finder: finder, driver: driver, ender: driver.Ender}
}
