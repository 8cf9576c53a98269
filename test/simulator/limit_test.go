//go:build linux || darwin || freebsd || openbsd || netbsd

package simulator

import (
	"syscall"
	"testing"
	"time"

	"github.com/diewith/diewith/internal/end/drive"
	"github.com/diewith/diewith/internal/end/limit"
	"github.com/diewith/diewith/internal/format/eventlog"
)

const mebibyte, most = 1 << 20, 1000 * mebibyte

// limited is a run under --max-memory.
type limited struct {
	*keeper
	overruns []limit.Overrun
}

func (w *world) startLimited() *limited {
	l := &limited{keeper: w.startRun(drive.Default(time.Second))}
	l.limiter = limit.NewWith(limit.Limits{Memory: most}, w)
	l.limiter.Begin(limit.Limited{
		Finder: l.subject.Finder, Table: l.subject.Table, Command: l.began, Inherited: l.subject.Inherited, System: w, Stop: l.options,
		Log: eventlog.New(eventlog.Options{}, syscall.Stderr), OuterPID: func(pid int) int { return pid },
		Report: func(o limit.Overrun) { w.note("%v", o); l.overruns = append(l.overruns, o) },
	})
	return l
}

// steady reaches its size within a second. Its heap then swings below that, as with a garbage collector.
func steady(size uint64) func(time.Duration) uint64 {
	return func(age time.Duration) uint64 {
		if age < time.Second {
			return uint64(age.Seconds() * float64(size))
		}
		return size - uint64(age/(3*time.Second)%2)*size/20
	}
}

func leaking(from, perSecond uint64) func(time.Duration) uint64 {
	return func(age time.Duration) uint64 { return from + uint64(age.Seconds()*float64(perSecond)) }
}

func (l *limited) startJob(memory func(time.Duration) uint64) *process {
	job := l.detach(l.fork(l.process))
	job.memory, job.manner = memory, manner(l.IntN(int(respawns)))
	return job
}

func (l *limited) pass(span time.Duration) {
	for until := l.now + span; l.now < until && !l.done(); {
		l.step(until - l.now)
		for _, p := range l.everMembers {
			if p.Zombie && l.byPID[p.PID] == p && p.PPID != l.stopper.PID {
				l.release(p)
			}
		}
	}
}

func (w *world) share(least, greatest uint64) uint64 {
	return most * (least + w.Uint64N(greatest-least+1)) / 100
}

func TestASteadyCommandLivesWheneverEndingJobsIsEnough(t *testing.T) {
	forSchedules(t, 1000, func(w *world) {
		l := w.startLimited()
		l.process.memory = steady(w.share(1, 97))
		l.pass(time.Minute)
		for range 1 + w.IntN(12) {
			if w.IntN(4) == 0 {
				l.startJob(leaking(0, w.share(1, 50)))
			} else {
				l.startJob(steady(w.share(1, 30)))
			}
			l.pass(w.upTo(5 * time.Second))
		}
		l.pass(2 * time.Minute)
		if held := w.MachineLevel().Memory; l.process.Zombie || held > most {
			w.fault("the run holds %d MiB, after %v", held/mebibyte, l.overruns)
		}
	})
}

func TestALeakingCommandCostsNoJobBeforeItself(t *testing.T) {
	forSchedules(t, 1000, func(w *world) {
		l := w.startLimited()
		l.process.memory = steady(w.share(1, 10))
		for range 1 + w.IntN(3) {
			l.startJob(steady(w.share(1, 25)))
			l.pass(w.upTo(5 * time.Second))
		}
		l.pass(2 * time.Second)
		before, since, rate := w.Estimate(l.process.PID), w.now-l.process.born, uint64(mebibyte<<w.IntN(10))
		l.process.memory = func(age time.Duration) uint64 { return leaking(before, rate)(age - since) }
		l.pass(time.Hour)
		if len(l.overruns) != 1 || !l.overruns[0].WholeRun {
			w.fault("the overruns were %v", l.overruns)
		}
	})
}

func TestAJobThatGrowsGoesBeforeALargerOneThatDoesNot(t *testing.T) {
	forSchedules(t, 1000, func(w *world) {
		l := w.startLimited()
		l.process.memory = steady(w.share(1, 10))
		l.startJob(steady(w.share(50, 80)))
		l.pass(2*time.Second + w.upTo(time.Minute))
		growing := l.startJob(leaking(0, uint64(4*mebibyte<<w.IntN(8))))
		l.pass(3 * time.Minute)
		if len(l.overruns) != 1 || l.overruns[0].PID != growing.PID {
			w.fault("the overruns were %v", l.overruns)
		}
	})
}
