package limit

import (
	"cmp"
	"time"

	"github.com/diewith/diewith/internal/end/drive"
	"github.com/diewith/diewith/internal/end/result"
	"github.com/diewith/diewith/internal/end/stop"
	"github.com/diewith/diewith/internal/end/tree"
	"github.com/diewith/diewith/internal/format/eventlog"
	"github.com/diewith/diewith/internal/format/text"
	"github.com/diewith/diewith/internal/sys/proc"
	"github.com/diewith/diewith/internal/sys/usage"
)

// Limited is what a Limiter works on.
type Limited struct {
	// Finder finds every process, spared or not: those rules are for the run's end.
	Finder tree.Finder
	// Table, if set, is the process table that Finder reads.
	Table   *tree.Table
	Command proc.Info
	// Inherited is as in tree.Options.
	Inherited *tree.Inherited
	// System is nil for the kernel.
	System tree.System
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
	run     Limited
	limits  Limits
	gauge   Gauge
	started time.Duration
	pacer   pacer
	exact   confirmation
	growth  [len(resources)]growth
	races   [len(resources)]race
	peaks   peaks

	// measuring is nil unless exact figures are being found in the background, and
	// measured gives them.
	measuring *pendingSample
	measured  chan *sample
	// activeStop is nil unless something is being ended for a limit.
	activeStop *limitStop
	// survivors are processes that SIGKILL did not end. They are left out of the total, or
	// innocent jobs would be ended in their place.
	survivors map[proc.Identity]bool
	// retired says that the run is stopping, and nothing is left to do here.
	retired bool
}

// pendingSample describes the memory measurement that is running in the background.
type pendingSample struct {
	// activeStop is the stop that was under way when the measurement began, or nil.
	activeStop *limitStop
	estimate   uint64
	// suspected says that the run seemed to be over the limit.
	suspected     bool
	at, processor time.Duration
}

// limitStop is a stop that a limit began. While it lasts, only what it ends is
// sampled, against its ceiling.
type limitStop struct {
	finder   tree.Finder
	driver   *drive.Driver
	passed   resource
	wholeRun bool
}

// New returns nil if there is no limit. withPeaks has it find the figures for Peak.
// It may take one of the runtime's threads for good.
func New(limits Limits, withPeaks bool) *Limiter {
	if limits == (Limits{}) {
		return nil
	}
	l := NewWith(limits, realGauge(nil))
	l.peaks.HasMemory = withPeaks && usage.Check() == nil
	if l.watchesMemory() {
		l.gauge = startGauge()
	}
	return l
}

// NewWith is New with any gauge.
func NewWith(limits Limits, gauge Gauge) *Limiter {
	l := &Limiter{limits: limits, gauge: gauge, measured: make(chan *sample, 1), survivors: map[proc.Identity]bool{}}
	l.peaks.Processes = 1
	return l
}

func (l *Limiter) watchesMemory() bool { return l.limits.Memory != 0 || l.peaks.HasMemory }

// Begin starts the sampling. The command must not have been reaped.
func (l *Limiter) Begin(run Limited) {
	run.System = cmp.Or(run.System, tree.Kernel())
	l.run, l.started = run, run.System.Now()
	l.restart(l.limits)
}

// restart has the next sample taken soon, and judged by new limits.
func (l *Limiter) restart(limits Limits) {
	due := l.now() + hurriedPause
	l.pacer, l.exact = pacer{limits: limits, sampleDue: due, glanceDue: due}, confirmation{}
}

func (l *Limiter) now() time.Duration { return l.run.System.Now() - l.started }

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
	if l.measuring != nil {
		wait = min(wait, max((l.now()-l.measuring.at)/4, time.Millisecond))
	}
	if l.activeStop != nil && !l.activeStop.wholeRun {
		wait = min(wait, l.activeStop.driver.Wait())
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
	l.retired = l.activeStop == nil && own.State.Phase >= stop.StoppingCommand || own.State.Phase >= stop.Killing
	if l.retired {
		return
	}
	select {
	case s := <-l.measured:
		l.judgeExact(s, own)
	default:
	}
	if now := l.now(); now >= l.pacer.glanceDue && now < l.pacer.sampleDue {
		l.pacer.glance(now, l.gauge.MachineLevel())
	}
	if l.now() >= l.pacer.sampleDue {
		l.sample(own)
	}
}

func (l *Limiter) advanceJob() {
	job := l.activeStop
	if job == nil || job.wholeRun {
		return
	}
	job.driver.Advance()
	if job.driver.State.Phase != stop.Done {
		return
	}
	if !job.driver.Empty() {
		job.driver.Ender.Each(func(member *tree.Member) { l.survivors[member.Info().Identity] = true })
		if left := job.driver.Ender.Survivors(); left.Count > 0 {
			l.run.Log.Logf(eventlog.Notice, "warning", l.run.Command.PID, "left %s; the limits no longer count that", left.String())
		}
	}
	l.activeStop = nil
	l.restart(l.limits)
}

// sample takes the cheap figures, and acts on them or asks for exact ones.
func (l *Limiter) sample(own *drive.Driver) {
	began := l.gauge.ProcessorTime()
	s := &sample{at: l.now(), level: l.gauge.MachineLevel(), rows: l.list()}
	limits := l.pacer.limits
	s.rereadIfOver(l.run.System, limits, processes)
	if l.watchesMemory() {
		s.estimate(l.gauge)
	}
	l.recordGrowth(s)
	s.cost = l.gauge.ProcessorTime() - began
	estimate := s.total()
	l.peaks.Processes = max(l.peaks.Processes, estimate.Processes)
	projected, wanted := l.exact.project(s, limits.Memory)
	likely := Amount{Memory: projected, Processes: estimate.Processes}
	switch {
	case limits.passedBy(estimate, processes):
		l.overrun(s, processes, own)
	case l.measuring == nil && (wanted || l.peaks.worthMeasuring(s.at, estimate.Memory)):
		l.measuring = &pendingSample{activeStop: l.activeStop, estimate: estimate.Memory, suspected: limits.passedBy(likely, memory), at: l.now(), processor: l.gauge.ProcessorTime()}
		l.peaks.measuring(estimate.Memory)
		l.pacer.postpone(s.at, s.cost)
		l.gauge.Aside(func() {
			s.measure(l.gauge.Held, l.gauge.Estimate)
			l.measured <- s
		})
	case wanted:
		l.pacer.postpone(s.at, s.cost)
	default:
		l.within(s, likely)
	}
}

func (l *Limiter) recordGrowth(s *sample) {
	if l.activeStop != nil {
		return // the sample has only what is being ended
	}
	inherited := [...]func(proc.Info) uint64{
		processes: func(proc.Info) uint64 { return 0 },
		memory: func(row proc.Info) uint64 {
			if activity, _ := l.run.System.Activity(row.PID); activity.Forked {
				return s.memory[row.PPID]
			}
			return 0
		},
	}
	for _, r := range resources {
		if limit := r.of(Amount(l.limits)); limit != 0 {
			l.growth[r].record(s.at, limit, s.rows, s.weigher(r), inherited[r])
		}
	}
}

func (l *Limiter) list() (rows []proc.Info) {
	if l.run.Table != nil {
		_ = l.run.Table.Refresh() // then nothing is found, and nothing is ended
	}
	finder := l.run.Finder
	if l.activeStop != nil {
		finder = l.activeStop.finder
	}
	// A process that changes its parent during the walk can be met twice.
	met := map[int]bool{}
	finder.Walk(func(member *tree.Member) {
		if row := member.Info(); row.Birth != 0 && !met[row.PID] && !l.survivors[row.Identity] {
			rows, met[row.PID] = append(rows, row), true
		}
	})
	return rows
}

// judgeExact acts on exact figures.
func (l *Limiter) judgeExact(s *sample, own *drive.Driver) {
	most := s.total().Memory + s.lost
	s.rereadIfOver(l.run.System, l.pacer.limits, memory)
	asked, held := *l.measuring, s.total()
	cost := l.gauge.ProcessorTime() - asked.processor
	l.measuring = nil
	if held.Memory > l.peaks.Memory {
		l.run.Log.Logf(eventlog.Verbose, "peak", l.run.Command.PID, "the most memory so far: %s, in %s", text.Size(held.Memory), text.Count(len(s.rows), "process"))
	}
	l.peaks.measured(l.now(), cost, held.Memory)
	if asked.suspected {
		s.cost += cost // the next sample may well need the same
	}
	switch {
	case asked.activeStop != l.activeStop: // they are about what has been dealt with since
	case l.pacer.limits.passedBy(held, memory):
		l.overrun(s, memory, own)
	default:
		l.exact = confirmation{held: most, at: s.at, cost: cost, estimate: asked.estimate, level: s.level.Memory}
		l.within(s, held)
	}
}

// within takes note of a sample that was under every limit.
func (l *Limiter) within(s *sample, held Amount) {
	if l.activeStop == nil {
		l.races = [len(resources)]race{}
	} else if passed := l.activeStop.passed; passed == processes {
		// Lower the ceiling as the job's processes exit, or a recursive script would start new ones in
		// their place.
		l.pacer.limits.Processes = min(l.pacer.limits.Processes, ceiling(l.limits, passed, held.Processes).Processes)
	}
	l.pacer.record(s.at, s.cost, held, s.level)
}
