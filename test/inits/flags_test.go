package inits

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/diewith/diewith/test/testbed"
)

// starter starts diewith in one of its two forms.
type starter func(args ...string) *testbed.Process

// inBothForms runs a test with diewith as an ordinary process, and as PID 1.
func inBothForms(t *testing.T, test func(t *testing.T, start starter)) {
	t.Helper()
	t.Parallel()
	t.Run("ordinary", func(t *testing.T) { test(t, newBed(t).Start) })
	t.Run("PID 1", func(t *testing.T) { test(t, asPID1(t, newBed(t))) })
}

func TestOrderAllSignalsWorkersWhileTheMasterLives(t *testing.T) {
	inBothForms(t, func(t *testing.T, start starter) {
		t.Helper()
		p := start(wrap("--order all --grace none", act("ignore TERM spawn [ on TERM [ say asked exit 0 ] say ready hold ] wait exit 4")...)...)
		p.Expect("ready")
		p.Signal(syscall.SIGTERM)
		wantSilentExit(t, p.Finish(), 4)
		wantReports(t, p, "asked")
	})
}

func TestMainFirstLeavesWorkersToTheirMaster(t *testing.T) {
	inBothForms(t, func(t *testing.T, start starter) {
		t.Helper()
		p := start(wrap("--order main-first --grace none", shell(`
			"$1" 'report TERM on USR1 [ say first exit 0 ] say ready hold' & first=$!
			"$1" 'report TERM on USR1 [ say second exit 0 ] say ready hold' & second=$!
			trap 'kill -USR1 $first; wait $first; kill -USR1 $second; wait $second; exit 4' TERM
			echo ready >&3; wait`, testbed.Actor())...)...)
		p.ExpectN("ready", 3)
		p.Signal(syscall.SIGTERM)
		wantSilentExit(t, p.Finish(), 4)
		wantReports(t, p, "first", "second")
	})
}

const family = "on USR1 [ say main ] report USR2 spawn [ on USR1 [ say member ] ignore USR2 say ready hold ] " +
	"group [ on USR1 [ say outsider ] say ready hold ] say ready line"

func TestSignalsGoToTheCommandAloneUnlessGroupIsGiven(t *testing.T) {
	for flags, want := range map[string][]string{"": {"main"}, "--group": {"main", "member"}} {
		t.Run("flags="+flags, func(t *testing.T) {
			inBothForms(t, func(t *testing.T, start starter) {
				t.Helper()
				p := start(wrap(flags, act(family)...)...)
				p.ExpectN("ready", 3)
				p.Signal(syscall.SIGUSR1)
				for _, word := range want {
					p.Expect(word)
				}
				p.Signal(syscall.SIGUSR2)
				p.Expect("got-USR2")
				p.Send("")
				wantExit(t, p.Finish(), 0)
				if got := slices.Sorted(slices.Values(events(p))); !slices.Equal(got[1:], want) {
					t.Errorf("SIGUSR1 reached %q, want %q", got[1:], want)
				}
			})
		})
	}
}

func TestRewriteReplacesAndDropsSignalsAlongWithOKExit(t *testing.T) {
	inBothForms(t, func(t *testing.T, start starter) {
		t.Helper()
		flags := fmt.Sprintf("--rewrite HUP:0 --rewrite %d:sigusr2 --rewrite TERM:QUIT --ok-exit 9 --grace none", syscall.SIGUSR1)
		p := start(wrap(flags, act("report HUP report USR1 report USR2 report TERM on QUIT [ say quit exit 9 ] say ready hold")...)...)
		p.Expect("ready")
		p.Signal(syscall.SIGHUP)
		p.Signal(syscall.SIGUSR1)
		p.Expect("got-USR2")
		p.Signal(syscall.SIGTERM)
		wantSilentExit(t, p.Finish(), 0)
		wantReports(t, p, "got-USR2", "quit")
	})
}

func TestDroppedSIGTERMBeginsNoStop(t *testing.T) {
	inBothForms(t, func(t *testing.T, start starter) {
		t.Helper()
		p := start(wrap("--rewrite TERM:0 --grace 0", act("on WINCH [ exit 4 ] say ready hold")...)...)
		p.Expect("ready")
		p.Signal(syscall.SIGTERM)
		p.Signal(syscall.SIGWINCH)
		wantSilentExit(t, p.Finish(), 4)
	})
}

func TestRewriteAppliesWhenTheLauncherDies(t *testing.T) {
	b := newBed(t)
	p := b.Start(act("launch wait", wrap("--rewrite TERM:QUIT --grace none", act("on QUIT [ say quit exit 0 ] say ready hold")...)...)...)
	p.Expect("ready")
	p.Signal(syscall.SIGKILL)
	p.Finish()
	wantReports(t, p, "quit")
}

func TestOKExitReportsOnlyTheListedStatusesAsZero(t *testing.T) {
	inBothForms(t, func(t *testing.T, start starter) {
		t.Helper()
		for script, want := range map[string]int{"exit 3": 0, "kill $$": 0, "exit 4": 4} {
			wantSilentExit(t, start(wrap("--ok-exit 3 --ok-exit 143", shell(script)...)...).Finish(), want)
		}
		wantExit(t, start(wrap("--ok-exit 127", "/missing")...).Finish(), 127, "not found")
	})
}

func TestWaitAllWaitsForAProgramThatRestartsItself(t *testing.T) {
	inBothForms(t, func(t *testing.T, start starter) {
		t.Helper()
		p := start(wrap("-v --wait-all --grace 0", act("spawn [ report USR1 say ready line say finished ] exit 4")...)...)
		p.Expect("ready")
		p.ExpectStderr("exited with status 4")
		p.Signal(syscall.SIGUSR1)
		p.Expect("got-USR1")
		p.Send("")
		wantExit(t, p.Finish(), 4)
		wantReports(t, p, "got-USR1", "finished")
	})
}

func TestWaitAllStillStopsAtSIGTERM(t *testing.T) {
	inBothForms(t, func(t *testing.T, start starter) {
		t.Helper()
		p := start(wrap("-v --wait-all --grace none", act("spawn [ on TERM [ say asked exit 0 ] say ready hold ] exit 4")...)...)
		p.Expect("ready")
		p.ExpectStderr("exited with status 4")
		p.Signal(syscall.SIGTERM)
		wantExit(t, p.Finish(), 4)
		wantReports(t, p, "asked")
	})
}

func TestStopDelayHoldsSIGTERMBackUntilASecondOne(t *testing.T) {
	inBothForms(t, func(t *testing.T, start starter) {
		t.Helper()
		p := start(wrap("-v --stop-delay 1h", act("report USR1 on TERM [ say asked exit 4 ] say ready hold")...)...)
		p.Expect("ready")
		p.Signal(syscall.SIGTERM)
		p.ExpectStderr("received SIGTERM")
		p.Signal(syscall.SIGUSR1)
		p.Expect("got-USR1")
		wantReports(t, p, "got-USR1")
		p.Signal(syscall.SIGTERM)
		wantExit(t, p.Finish(), 4)
		wantReports(t, p, "got-USR1", "asked")
	})
}

func TestPauseExitsWithZeroAtSIGTERMOrSIGINT(t *testing.T) {
	inBothForms(t, func(t *testing.T, start starter) {
		t.Helper()
		for _, sig := range []syscall.Signal{syscall.SIGTERM, syscall.SIGINT} {
			p := start(testbed.Diewith(), "pause")
			awaitRelease(t, p)
			p.Signal(syscall.SIGHUP)
			p.Signal(sig)
			wantSilentExit(t, p.Finish(), 0)
		}
	})
}

// awaitRelease waits for a diewith with no command to close what it inherited,
// which it does once it catches signals.
func awaitRelease(t *testing.T, p *testbed.Process) {
	t.Helper()
	if !p.GoneWithin(testbed.Patience) {
		t.Fatalf("inherited descriptors are still open%s", p)
	}
}

func TestBadInitFlagsAreUsageErrors(t *testing.T) {
	b := newBed(t)
	for _, flags := range []string{"--order last", "--rewrite TERM", "--rewrite KILL:TERM", "--rewrite TERM:99", "--ok-exit 256", "--stop-delay -1"} {
		wantExit(t, b.Run(wrap(flags, "true")...), 2, strings.Fields(flags)[0])
	}
	wantExit(t, b.Run(testbed.Diewith(), "pause", "now"), 2, "diewith -- pause now")
}

func TestDescriptorThatTheCommandClosesGivesEOFAtOnce(t *testing.T) {
	inBothForms(t, func(t *testing.T, start starter) {
		t.Helper()
		p := start(wrap("", shell("exec 3>&-; read line; exit 4")...)...)
		if !p.GoneWithin(testbed.Patience) {
			t.Errorf("the pipe is still open")
		}
		p.Send("")
		wantSilentExit(t, p.Finish(), 4)
	})
}

// link returns a link to diewith that has another name.
func link(b *testbed.Bed, name string) string {
	path := b.Dir + "/" + name
	b.Check(os.Symlink(testbed.Diewith(), path))
	return path
}

func TestStandInsShowTheirOwnHelpVersionAndLicence(t *testing.T) {
	for name, flags := range map[string]string{
		"tini": "-h --version -l", "dumb-init": "-h --help -V --version", "catatonit": "-h -V --version -L", "docker-init": "-h",
	} {
		t.Run(name, func(t *testing.T) {
			b := newBed(t)
			standIn := link(b, name)
			for flag := range strings.FieldsSeq(flags) {
				result := b.Run(standIn, flag)
				wantSilentExit(t, result, 0)
				if !strings.Contains(result.Stdout, "diewith") {
					t.Errorf("%s does not say that this is diewith: %q", flag, result.Stdout)
				}
			}
		})
	}
}

// Docker takes what follows these words, up to " - ", as the version.
func TestDockerInitVersionIsWhatDockerParses(t *testing.T) {
	b := newBed(t)
	if got := b.Run(link(b, "docker-init"), "--version").Stdout; got != "tini version 0.19.0\n" {
		t.Errorf("the version is %q", got)
	}
}

func TestStandInsLeaveFlagsAfterTheCommandToIt(t *testing.T) {
	b := newBed(t)
	for _, name := range []string{"tini", "catatonit"} {
		standIn := link(b, name)
		for _, words := range []string{"a -g", "a -x -- b"} {
			result := b.Run(append([]string{standIn, "echo"}, strings.Fields(words)...)...)
			wantSilentExit(t, result, 0)
			if result.Stdout != words+"\n" {
				t.Errorf("%s echo %s printed %q", name, words, result.Stdout)
			}
		}
	}
}
