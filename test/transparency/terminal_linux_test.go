package transparency

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/test/testbed"
)

const ctrlC = "\x03"

// interactiveBash returns a shell at its prompt, which shows the last status.
func interactiveBash(t *testing.T, b *testbed.Bed) *testbed.Screen {
	t.Helper()
	cmd := b.Command(testbed.RequireTool(t, "bash"), "--norc", "--noprofile", "--noediting", "-i")
	cmd.Env = append(cmd.Env, "PS1=<$?> ", "HISTFILE=")
	s := b.StartOnTerminal(cmd)
	s.See("<0> ")
	return s
}

func TestCtrlCDuringStartUpEndsTheRun(t *testing.T) {
	testbed.OnlyNative(t)
	t.Parallel()
	for name, stdout := range map[string]io.Writer{"whole job": nil, "output redirected": io.Discard} {
		t.Run(name, func(t *testing.T) {
			testbed.DirectAndWrapped(t, "", func(t *testing.T, b *testbed.Bed, wrapper testbed.Wrapper) {
				// The delays grow to cover the start-up of a fast machine and of a loaded one.
				for delay := 200 * time.Microsecond; delay < 30*time.Millisecond; delay += delay / 16 {
					cmd := b.Command(wrapper("sleep", "60")...)
					cmd.Stdout = stdout
					s := b.StartOnTerminal(cmd)
					time.Sleep(delay)
					s.Type(ctrlC)
					if result := s.Finish(); result.Signal != syscall.SIGINT && result.Code != 130 {
						t.Fatalf("Ctrl-C after %v gave %+v", delay, result)
					}
				}
			})
		})
	}
}

func TestSignalToAJobArrivesOnce(t *testing.T) {
	testbed.OnlyNative(t)
	t.Parallel()
	for _, sig := range []string{"USR1", "HUP", "TERM"} {
		t.Run(sig, func(t *testing.T) {
			testbed.DirectAndWrapped(t, "--grace 1h", func(t *testing.T, b *testbed.Bed, wrapper testbed.Wrapper) {
				const rounds = 20 // the kernel often merges two signals into one
				s := interactiveBash(t, b)
				s.Type(testbed.Quote(wrapper(act("report USR2 report "+sig+" say ready hold")...)...) + " & echo launched $! >&3\n")
				job := b.Pin(s.Expect("launched").PID)
				s.Expect("ready")
				for range rounds {
					s.Type("kill -" + sig + " %1\n")
					s.Expect("got-" + sig)
					roundTrip(s.Process, job)
				}
				if got := s.Count("got-" + sig); got != rounds {
					t.Errorf("%d signals arrived as %d", rounds, got)
				}
			})
		})
	}
}

func TestSIGCONTHardAfterSIGTSTPLeavesABackgroundJobRunning(t *testing.T) {
	testbed.OnlyNative(t)
	testbed.DirectAndWrapped(t, "", func(t *testing.T, b *testbed.Bed, wrapper testbed.Wrapper) {
		s := interactiveBash(t, b)
		s.Type(testbed.Quote(wrapper(act(answering)...)...) + " & echo launched $! >&3\n")
		pauseAndResume(t, b, s.Process, b.Pin(s.Expect("launched").PID))
	})
}

func TestKillZeroOnATerminalBeginsNoStop(t *testing.T) {
	testbed.OnlyNative(t)
	t.Parallel()
	for name, c := range map[string]struct{ sig, redirection string }{
		"output redirected": {"TERM", " >out"},
		"input redirected":  {"TERM", " </dev/null"},
		"whole job":         {"TERM", ""},
		"in the background": {"TERM", " & wait $!"},
		"SIGINT":            {"INT", " >out"},
	} {
		t.Run(name, func(t *testing.T) {
			testbed.DirectAndWrapped(t, "--grace 0", func(t *testing.T, b *testbed.Bed, wrapper testbed.Wrapper) {
				s := interactiveBash(t, b)
				s.Type(testbed.Quote(wrapper(shell(signalsItsGroup, c.sig)...)...) + c.redirection + "\n")
				s.See("<4> ")
			})
		})
	}
}

func TestSIGTERMToAJobFromASenderThatHasExitedBeginsAStop(t *testing.T) {
	// A suspended diewith can only look for the sender long after its exit.
	forEach(t, map[string]bool{"running": false, "suspended": true}, func(t *testing.T, b *testbed.Bed, suspended bool) {
		s := interactiveBash(t, b)
		s.Type(testbed.Quote(wrap("--grace 0", act("ignore TERM say ready hold")...)...) + " & echo launched $! >&3\n")
		front, command := b.Pin(s.Expect("launched").PID), b.Pin(s.Expect("ready").PID)
		killAtEnd(t, front, command)
		if suspended {
			front.SignalGroup(syscall.SIGSTOP)
			front.AwaitStopped(true)
		}
		b.WantExit(b.Run(shell(fmt.Sprintf("kill -TERM -%d", front.PID))...), 0)
		front.SignalGroup(syscall.SIGCONT)
		command.AwaitGone()
	})
}

func TestScriptsOwnKillProgramBeginsNoStopInItsLaunchersGroup(t *testing.T) {
	testbed.OnlyNative(t)
	b := newBed(t)
	const script = `trap "" TERM; echo ready >&3; read line; sh -c 'kill -TERM 0'; exec "$@"`
	p, front := startInLaunchersGroup(t, b, "TERM", "-v --grace 1h", shell(script, act("ignore TERM report USR2 say done hold")...))
	front.Signal(syscall.SIGSTOP)
	front.AwaitStopped(true)
	p.Send("")
	p.Expect("done")
	front.Signal(syscall.SIGCONT)
	roundTrip(p, front)
	if log := p.ExpectStderr("received SIGTERM"); strings.Contains(log, "stopping") {
		t.Errorf("a stop has begun:\n%s", log)
	}
}

// A shell restores the terminal after a job that a signal killed, and keeps the
// changes of one that exited.
func TestTerminalModesAreWhatTheShellWouldLeave(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		script string
		status int
		works  bool
	}{
		"SIGKILL":    {`stty raw -echo; kill -KILL $$`, 137, true},
		"SIGSEGV":    {`ulimit -c 0; stty raw -echo; kill -SEGV $$`, 139, true},
		"SIGTERM":    {`stty raw -echo; kill -TERM $$`, 143, true},
		"on purpose": {`stty -echo; exit 4`, 4, false},
	} {
		t.Run(name, func(t *testing.T) {
			testbed.DirectAndWrapped(t, "", func(t *testing.T, b *testbed.Bed, wrapper testbed.Wrapper) {
				const cooked = unix.ECHO | unix.ISIG | unix.ICANON
				s := interactiveBash(t, b)
				s.Type(testbed.Quote(wrapper(shell(c.script)...)...) + "\n")
				s.See(fmt.Sprintf("<%d> ", c.status))
				if works := s.Modes().Lflag&cooked == cooked; works != c.works {
					t.Errorf("echo, Ctrl-C and line editing are on: %v, want %v", works, c.works)
				}
			})
		})
	}
}

// Terminal multiplexers open a new pane in the directory of the foreground group's leader.
func TestJobLeaderStaysInTheShellsDirectory(t *testing.T) {
	testbed.DirectAndWrapped(t, "", func(t *testing.T, b *testbed.Bed, wrapper testbed.Wrapper) {
		s := interactiveBash(t, b)
		s.Type(testbed.Quote(act("say launched exec", wrapper(act(answering)...)...)...) + " | cat\n")
		leader := b.Pin(s.Expect("launched").PID)
		s.Expect("ready")
		roundTrip(s.Process, leader)
		got, err := os.Readlink(fmt.Sprintf("/proc/%d/cwd", leader.PID))
		if err != nil || !strings.HasSuffix(got, filepath.Base(b.Dir)) {
			t.Errorf("its directory is %q (%v), want %q", got, err, b.Dir)
		}
	})
}
