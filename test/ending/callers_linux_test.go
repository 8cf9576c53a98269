package ending

import (
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/diewith/diewith/test/testbed"
)

// scene is a run, and the job in it that every caller is to end.
type scene struct {
	bed
	run        *testbed.Process
	front, job testbed.Pinned
}

// callers begin the ending. The first five end the whole run, and the job with it.
var callers = map[string]func(s scene){
	"the run's stop": func(s scene) { s.front.Keeper().Signal(syscall.SIGTERM) },
	"stop RUN":       func(s scene) { s.want(s.diewith("stop", "work"), 0, "ended work") },
	"sweep --active": func(s scene) { s.want(s.diewith("sweep", "--active", "--all"), 0, "ended work") },
	"sweep": func(s scene) {
		s.front.Crash()
		s.want(s.diewith("sweep"), 0, "ended work")
	},
	"orphans --end": func(s scene) {
		s.front.Crash()
		s.want(s.diewith("orphans", "--end", "--yes", itoa(s.record().Spawn.Command.PID)), 0, "ended work")
	},
	"stop PID":    func(s scene) { s.want(s.diewith("stop", itoa(s.job.PID)), 0, "ended the job") },
	"stop --only": func(s scene) { s.want(s.diewith("stop", "--only", itoa(s.job.PID)), 0, "ended the job") },
	"a limit":     func(s scene) { s.job.Signal(syscall.SIGUSR1) },
	"the live screen": func(s scene) {
		testbed.RequireTool(s.t, "tmux")
		screen := s.StartTmux(200, 40, testbed.Diewith(), "ps", "--live", "--name", "work")
		screen.See("1 run")
		screen.Press("/", "the-job", "Enter")
		screen.See("Filter: the-job  (Esc")
		screen.Press("x")
		screen.See("will go")
		screen.Press("y")
		screen.See("Ended the job")
		screen.Press("q")
	},
}

func TestEveryCallerGivesTheSameSurvivorsSignalsAndTiming(t *testing.T) {
	// This grace period is longer than any caller's default.
	const grace = 3200 * time.Millisecond
	const job = `"$1" 'on USR1 [ spawn [ hold ] ] spawn [ report TERM on INT [ say obeyed exit 0 ] say obedient hold ]
		spawn [ report TERM report INT say stubborn hold ] detach [ ` + serving + ` ] launch-detached say job hold' "$1" 'say matched hold' the-job`
	for name, end := range callers {
		t.Run(name, func(t *testing.T) {
			isolated(t, func(b bed) {
				script := b.WriteFile("job", "exec setsid "+job, 0o644)
				flags := "--name work --stop-signal INT --spare ^\\S+.say.matched --max-processes 6 --grace " + grace.String()
				run := b.Start(wrap(flags, act("launch hold", "/bin/sh", script, testbed.Actor())...)...)
				s := scene{b, run, b.Pin(run.PID), b.pin(run, "job")}
				obedient, stubborn, matched, inUse := b.pin(run, "obedient"), b.pin(run, "stubborn"), b.pin(run, "matched"), b.use(run)
				b.record()
				began := time.Now()
				end(s)
				stubborn.AwaitGone()
				if took := time.Since(began); took < grace {
					t.Errorf("SIGKILL came after %v", took)
				}
				b.wantGone(s.job, obedient)
				b.wantAlive(matched, inUse)
				signals := slices.DeleteFunc(run.Reports(), func(word string) bool { return word != "obeyed" && !strings.HasPrefix(word, "got-") })
				slices.Sort(signals)
				if !slices.Equal(signals, []string{"got-INT", "obeyed"}) {
					t.Errorf("the signals were %q", signals)
				}
			})
		})
	}
}

func TestEveryCallerObeysARunsOrderAndRewrites(t *testing.T) {
	for _, name := range []string{"the run's stop", "stop RUN", "sweep --active", "sweep", "orphans --end"} {
		t.Run(name, func(t *testing.T) {
			isolated(t, func(b bed) {
				// The command's pause would let a signal to the other one show up first.
				const script = "report TERM on HUP [ say command-asked sleep 200ms say command-done exit 0 ] " +
					"detach [ on TERM [ say other-asked exit 0 ] say other hold ] say command hold"
				run := b.Start(wrap("--name work --grace 1h --order main-first --rewrite TERM:HUP", act(script)...)...)
				other, command := b.pin(run, "other"), b.pin(run, "command")
				b.record()
				callers[name](scene{b, run, b.Pin(run.PID), command})
				other.AwaitGone()
				if got := run.Reports()[2:]; !slices.Equal(got, []string{"command-asked", "command-done", "other-asked"}) {
					t.Errorf("the reports are %q", got)
				}
			})
		})
	}
}

func TestACallersOwnGraceOverridesTheRuns(t *testing.T) {
	for _, args := range []string{"sweep", "stop work", "orphans --end --yes"} {
		t.Run(args, func(t *testing.T) {
			isolated(t, func(b bed) {
				run := b.Start(wrap("--name work --grace 1h", act("report TERM say stubborn hold")...)...)
				stubborn := b.pin(run, "stubborn")
				b.record()
				b.Pin(run.PID).Crash()
				if strings.HasPrefix(args, "orphans") {
					args += " " + itoa(stubborn.PID)
				}
				b.want(b.diewith(strings.Fields(args+" --grace 0")...), 0, "SIGKILL was needed")
				b.wantGone(stubborn)
			})
		})
	}
}

func TestACallersLongerGraceHoldsForALiveRun(t *testing.T) {
	for _, args := range []string{"stop work", "sweep --active --all"} {
		t.Run(args, func(t *testing.T) {
			isolated(t, func(b bed) {
				run := b.Start(wrap("--name work --grace 10ms", act("on TERM [ sleep 700ms say drained exit 0 ] say ready hold")...)...)
				run.Expect("ready")
				b.record()
				b.want(b.diewith(strings.Fields(args+" --grace 1h")...), 0, "ended work")
				run.Expect("drained")
			})
		})
	}
}

// A script that ends in "exec diewith" gives the front the script's own start time.
func TestStopReturnsForARunWhoseFrontIsMuchOlderThanItsKeeper(t *testing.T) {
	isolated(t, func(b bed) {
		run := b.Start(act("sleep 50ms exec", wrap("--name work", act("say ready hold")...)...)...)
		run.Expect("ready")
		b.record()
		b.want(b.diewith("stop", "work"), 0, "ended work")
	})
}

// Many servers take a second SIGTERM for an order to quit at once.
func TestAProcessThatNeedsSIGKILLIsAskedOnceAndNamed(t *testing.T) {
	const stubborn = "report TERM say stubborn hold"
	for name, c := range map[string]struct {
		line []string
		stop string
	}{
		"the run's grace":        {wrap("--name work --grace 300ms", act(stubborn)...), "stop work"},
		"a shorter grace":        {wrap("--name work --grace 1h", act(stubborn)...), "stop work --grace 300ms"},
		"a longer grace":         {wrap("--name work --grace 10ms", act(stubborn)...), "stop work --grace 300ms"},
		"an outer run's shorter": {wrap("--name work --grace 1s", wrap("--grace 1h", act(stubborn)...)...), "stop work"},
	} {
		t.Run(name, func(t *testing.T) {
			isolated(t, func(b bed) {
				run := b.Start(c.line...)
				process := b.pin(run, "stubborn")
				stopped := b.diewith(strings.Fields(c.stop)...)
				b.want(stopped, 0, "SIGKILL was needed for ")
				run.Finish()
				if run.Count("got-TERM") > 1 {
					t.Errorf("the reports are %q", run.Reports())
				}
				if !strings.Contains(name, "outer") { // there, the kernel may kill it as soon as its own diewith is gone
					b.want(stopped, 0, process.Describe())
				}
			})
		})
	}
}

func TestRunsWithDifferentGracePeriodsAreEndedSideBySide(t *testing.T) {
	isolated(t, func(b bed) {
		var runs []*testbed.Process
		for _, grace := range []string{"1h", "2h"} {
			run := b.Start(wrap("--grace "+grace, act("on TERM [ say asked line exit 0 ] say ready hold")...)...)
			run.Expect("ready")
			b.Pin(run.PID).Crash()
			runs = append(runs, run)
		}
		sweep := b.Start(testbed.Diewith(), "sweep")
		for _, run := range runs {
			run.Expect("asked")
		}
		for _, run := range runs {
			run.Send("")
		}
		b.WantExit(sweep.Finish(), 0)
	})
}
