package transparency

import (
	"syscall"
	"testing"
	"time"

	"github.com/diewith/diewith/internal/sys/signals"
	"github.com/diewith/diewith/test/testbed"
)

// sendEach sends signals by name, each once the command has reported the last.
func sendEach(b *testbed.Bed, p *testbed.Process, send func(syscall.Signal), names ...string) (reports []string) {
	for _, name := range names {
		sig, err := signals.Parse(name)
		b.Check(err)
		send(sig)
		p.Expect("got-" + name)
		reports = append(reports, "got-"+name)
	}
	return reports
}

const reporting = "report INT report TERM report HUP report QUIT report USR1 report USR2 report WINCH say ready line exit 4"

func TestEverySignalReachesTheCommandOnceDuringAStop(t *testing.T) {
	t.Parallel()
	for name, sequence := range map[string][]string{
		"INT TERM TERM":     {"INT", "TERM", "TERM"},
		"TERM TERM":         {"TERM", "TERM"},
		"INT INT INT":       {"INT", "INT", "INT"},
		"TERM then another": {"TERM", "HUP", "USR1", "INT", "QUIT", "WINCH"},
	} {
		t.Run(name, func(t *testing.T) {
			testbed.DirectAndWrapped(t, "--grace 1h", func(_ *testing.T, b *testbed.Bed, wrapper testbed.Wrapper) {
				p := b.Start(wrapper(act(reporting)...)...)
				p.Expect("ready")
				want := sendEach(b, p, p.Signal, append(sequence, "USR2")...)
				p.Send("")
				b.WantSilentExit(p.Finish(), 4)
				p.WantReports(want...)
			})
		})
	}
}

func TestBurstOfSignalsLosesNone(t *testing.T) {
	testbed.DirectAndWrapped(t, "--grace 1h", func(_ *testing.T, b *testbed.Bed, wrapper testbed.Wrapper) {
		p := b.Start(wrapper(act(reporting)...)...)
		p.Expect("ready")
		burst := []syscall.Signal{syscall.SIGTERM, syscall.SIGINT, syscall.SIGUSR1, syscall.SIGHUP}
		for _, sig := range burst {
			p.Signal(sig)
		}
		for _, name := range []string{"TERM", "INT", "USR1", "HUP"} {
			p.Expect("got-" + name)
		}
		p.Send("")
		b.WantSilentExit(p.Finish(), 4)
	})
}

// The first of two fatal signals decides the status. The lower number is sent
// first, because the kernel hands over pending signals in that order.
func TestSIGTERMDoesNotOvertakeAnEarlierSignal(t *testing.T) {
	testbed.OnlyNative(t)
	const program = `import os, signal
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR2])
os.write(3, b"ready\n")
while signal.sigtimedwait([signal.SIGUSR2], 60): os.write(3, b"got-USR2\n")`
	testbed.DirectAndWrapped(t, "", func(t *testing.T, b *testbed.Bed, wrapper testbed.Wrapper) {
		for round := range 20 {
			p := b.Start(wrapper(testbed.Python(t, program)...)...)
			p.Expect("ready")
			job := b.Pin(p.PID)
			roundTrip(p, job)
			job.Signal(syscall.SIGUSR1)
			job.Signal(syscall.SIGTERM)
			if result := p.Finish(); result.Signal != syscall.SIGUSR1 && result.Code != 128+int(syscall.SIGUSR1) {
				t.Fatalf("round %d: %+v", round, result)
			}
		}
	})
}

func TestSignalToTheLaunchedGroupArrivesOnce(t *testing.T) {
	testbed.DirectAndWrapped(t, "--grace 1h", func(_ *testing.T, b *testbed.Bed, wrapper testbed.Wrapper) {
		p := b.Start(act("group [ say launched exec ] wait", wrapper(act(reporting)...)...)...)
		job := b.Pin(p.Expect("launched").PID)
		p.Expect("ready")
		want := sendEach(b, p, job.SignalGroup, "USR1", "HUP", "USR1", "QUIT", "TERM", "USR2")
		p.Send("")
		b.WantSilentExit(p.Finish(), 0)
		p.WantReports(want...)
	})
}

func TestSIGINTStillBeginsAStop(t *testing.T) {
	b := newBed(t)
	p := b.Start(wrap("--grace 1h", shell(`trap "" INT; "$@"; exit 4`, act(obedient)...)...)...)
	p.Expect("ready")
	p.Signal(syscall.SIGINT)
	b.WantExit(p.Finish(), 4)
	p.WantReports("asked")
}

func TestPassedSignalBeginsNoStop(t *testing.T) {
	t.Parallel()
	for flags, sequence := range map[string][]string{
		"--pass INT":                {"INT", "INT"},
		"--pass sigterm":            {"TERM"},
		"--pass INT --pass TERM":    {"INT", "TERM", "INT"},
		"--pass 2 --order all":      {"INT"},
		"--pass USR1 --pass SIGINT": {"USR1", "INT"},
	} {
		t.Run(flags, func(t *testing.T) {
			b := newBed(t)
			p := b.Start(wrap("--grace 0 "+flags, act("spawn [ "+stubborn+" ] "+reporting)...)...)
			ready := p.ExpectN("ready", 2)
			one, other := b.Pin(ready[0].PID), b.Pin(ready[1].PID)
			want := sendEach(b, p, p.Signal, append(sequence, "USR2")...)
			if p.GoneWithin(200*time.Millisecond) || one.Gone() || other.Gone() {
				t.Errorf("a stop has begun%s", p)
			}
			p.WantReports(want...)
		})
	}
}

func TestPassLeavesTheOtherWaysToStop(t *testing.T) {
	forEach(t, map[string]struct{ flags, launcher string }{
		"SIGTERM":         {"--pass INT", "exec"},
		"launcher's exit": {"--pass TERM", "launch wait"},
	}, func(_ *testing.T, b *testbed.Bed, c struct{ flags, launcher string }) {
		p := b.Start(act(c.launcher, wrap("--grace 1h "+c.flags, shell(`trap "" TERM; "$@"; exit 4`, act(obedient)...)...)...)...)
		p.Expect("ready")
		p.Signal(syscall.SIGTERM)
		p.Expect("asked") // a signal that is only passed on does not reach the child
		p.Finish()
	})
}

func TestPassRefusesWhatIsNoSignal(t *testing.T) {
	b := newBed(t)
	p := b.Start(wrap("--pass INTERRUPT", act("say started")...)...)
	b.WantExit(p.Finish(), 2, "--pass", "INTERRUPT")
	p.WantReports()
}

func TestJobControlWorksWithNoTerminal(t *testing.T) {
	t.Parallel()
	for name, sig := range map[string]syscall.Signal{"TSTP": syscall.SIGTSTP, "TTIN": syscall.SIGTTIN} {
		t.Run(name, func(t *testing.T) {
			testbed.DirectAndWrapped(t, "", func(t *testing.T, b *testbed.Bed, wrapper testbed.Wrapper) {
				p := b.Start(act("group [ say launched exec ] wait", wrapper(act("spawn [ say ready hold ] hold")...)...)...)
				job, child := b.Pin(p.Expect("launched").PID), p.Expect("ready")
				all := []testbed.Pinned{b.Pin(child.PPID), b.Pin(child.PID), job}
				killAtEnd(t, all...)
				for _, next := range []syscall.Signal{sig, syscall.SIGCONT, sig, syscall.SIGCONT} {
					job.SignalGroup(next)
					for _, process := range all {
						process.AwaitStopped(next != syscall.SIGCONT)
					}
				}
			})
		})
	}
}

// spin waits for less than a sleep can.
func spin(duration time.Duration) {
	for start := time.Now(); time.Since(start) < duration; {
		continue
	}
}

// pauseAndResume sends SIGCONT hard after SIGTSTP, many times, to a job whose
// command plays answering. A job that is left stopped gives no answer.
func pauseAndResume(t *testing.T, b *testbed.Bed, p *testbed.Process, job testbed.Pinned) {
	t.Helper()
	killAtEnd(t, b.Pin(p.Expect("ready").PID), job)
	for round := range 200 {
		job.Signal(syscall.SIGTSTP)
		spin(time.Duration(round) * time.Microsecond)
		job.Signal(syscall.SIGCONT)
		roundTrip(p, job)
	}
}

func TestSIGCONTHardAfterSIGTSTPLeavesTheJobRunning(t *testing.T) {
	testbed.OnlyNative(t) // os/signal does not keep the order of two signals
	testbed.DirectAndWrapped(t, "", func(t *testing.T, b *testbed.Bed, wrapper testbed.Wrapper) {
		p := b.Start(act("group [ say launched exec ] wait", wrapper(act(answering)...)...)...)
		pauseAndResume(t, b, p, b.Pin(p.Expect("launched").PID))
	})
}

func TestSignalThatTheTreeSendsItsOwnGroupBeginsNoStop(t *testing.T) {
	testbed.OnlyNative(t)
	t.Parallel()
	for _, sig := range []string{"TERM", "INT"} {
		t.Run(sig, func(t *testing.T) {
			testbed.DirectAndWrapped(t, "--grace 0", func(_ *testing.T, b *testbed.Bed, wrapper testbed.Wrapper) {
				b.WantSilentExit(b.Run(wrapper(shell(signalsItsGroup, sig)...)...), 4)
			})
		})
	}
}

const signalsItsGroup = `trap '' $1; kill -s $1 0; sleep 0.3; exit 4`
