package inits

import (
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/diewith/diewith/test/testbed"
)

func python(t *testing.T) string {
	t.Helper()
	if _, err := os.Stat("/usr/bin/python3"); err == nil {
		return "/usr/bin/python3"
	}
	return testbed.RequireTool(t, "python3")
}

// everywhere runs a test with a command under diewith in each place where it can
// have a terminal. The test must leave the command exiting with status 4.
func everywhere(t *testing.T, command []string, test func(s *screen)) {
	t.Helper()
	t.Parallel()
	for _, place := range []string{"job", "script", "session leader", "PID 1", "PID 1 with --group", "PID 1 with --wait-all"} {
		t.Run(place, func(t *testing.T) {
			if place == "job" || place == "script" {
				s := newShell(t)
				line := "'" + strings.Join(wrap("", command...), "' '") + "'"
				if place == "script" {
					line = `bash -c 'trap : INT; "$@"; exit' bash ` + line
				}
				s.enter(line)
				test(s)
				s.prompt(4)
				return
			}
			b := newBed(t)
			_, flags, _ := strings.Cut(place, " with ")
			cmd := b.Command(wrap(flags, command...)...)
			if place != "session leader" {
				cmd = pid1Command(t, b, cmd.Args...)
			}
			s := onTerminal(t, b, cmd)
			test(s)
			wantExit(t, s.Finish(), 4)
		})
	}
}

func TestCtrlCAndResizingReachTheCommandOnce(t *testing.T) {
	everywhere(t, act("report HUP report INT report WINCH report TERM say ready line exit 4"), func(s *screen) {
		s.Expect("ready")
		for round := range uint16(3) {
			s.press(ctrlC)
			s.Expect("got-INT")
			s.resize(30+round, 100)
			s.Expect("got-WINCH")
		}
		s.enter("")
		wantReports(s.t, s.Process, slices.Repeat([]string{"got-INT", "got-WINCH"}, 3)...)
	})
}

func TestPythonREPLTakesInputAndSurvivesCtrlC(t *testing.T) {
	everywhere(t, []string{python(t), "-q", "-i"}, func(s *screen) {
		s.see(">>> ")
		// At its prompt Python can miss a signal, so it is interrupted at work.
		s.enter("print(6 * 7); any(iter(lambda: 0, 1))")
		s.see("42")
		s.press(ctrlC)
		s.see("KeyboardInterrupt")
		s.see(">>> ")
		s.enter("exit(4)")
	})
}

func TestBashHasJobControl(t *testing.T) {
	everywhere(t, slices.Replace(bashLine(t), 2, 3, "PS1=<$?> inner "), func(s *screen) {
		s.see("<0> inner ")
		s.enter("actor 'report CONT say ready line exit 5'")
		s.Expect("ready")
		s.press(ctrlZ)
		s.stoppedPrompt()
		s.enter("fg")
		s.Expect("got-CONT")
		s.enter("")
		s.prompt(5)
		s.enter("exit 4")
	})
}

func TestPasswordPromptWorksWithStdinPiped(t *testing.T) {
	s := newShell(t)
	s.enter(`echo piped | diewith -- ` + python(t) + ` -c 'import getpass; print(getpass.getpass("Pass" + "word:")[::-1], input())'`)
	s.see("Password:")
	s.enter("terces")
	s.see("secret piped")
	s.prompt(0)
}

func TestPagerAfterDiewithReadsTheKeyboard(t *testing.T) {
	less := testbed.RequireTool(t, "less")
	s := newShell(t)
	s.enter("diewith -- sh -c 'seq 1000 1100; exec yes' | LESS= " + less)
	s.see("1022")
	s.press(" ")
	s.see("1044")
	s.press("q")
	s.prompt(0)
}

// jobs are a command line's endings that give the command a process group of
// its own, and that have it share diewith's.
var jobs = map[string]string{"whole job": "", "redirected": " >/dev/null"}

func inBothJobs(t *testing.T, line string, test func(s *screen)) {
	t.Helper()
	t.Parallel()
	for name, ending := range jobs {
		t.Run(name, func(t *testing.T) {
			s := newShell(t)
			s.enter(strings.Replace(line, "actor", testbed.Actor(), 1) + ending)
			test(s)
		})
	}
}

// suspend returns the command and the front, both stopped by Ctrl-Z.
func (s *screen) suspend() (command, front testbed.Pinned) {
	s.t.Helper()
	report := s.Expect("ready")
	command, front = s.bed.Pin(report.PID), s.bed.Pin(s.bed.Pin(report.PPID).PPID)
	s.press(ctrlZ)
	s.stoppedPrompt()
	command.AwaitStopped(true)
	return command, front
}

func TestCtrlZThenBgAndFg(t *testing.T) {
	inBothJobs(t, "diewith -- actor 'report CONT report VTALRM on USR1 [ line exit 4 ] say ready hold'", func(s *screen) {
		command, front := s.suspend()
		s.enter("fg")
		s.Expect("got-CONT")
		// Once this is through, diewith has dealt with its own SIGCONT.
		front.Signal(syscall.SIGVTALRM)
		s.Expect("got-VTALRM")
		s.press(ctrlZ)
		s.stoppedPrompt()
		wantReports(s.t, s.Process, "got-CONT", "got-VTALRM")
		s.enter("bg")
		s.Expect("got-CONT")
		s.prompt(0)
		if s.foreground() != s.PID {
			s.t.Errorf("bg took the terminal from the shell")
		}
		s.enter("fg")
		s.bed.Eventually("the job has the terminal", func() bool { return s.foreground() != s.PID })
		command.Signal(syscall.SIGUSR1)
		s.enter("")
		s.prompt(4)
	})
}

func TestShellsKillSuspendsAndEndsAJob(t *testing.T) {
	inBothJobs(t, "diewith -- actor 'on TERM [ say asked exit 4 ] say ready hold'", func(s *screen) {
		report := s.Expect("ready")
		s.bed.Pin(s.bed.Pin(report.PPID).PPID).SignalGroup(syscall.SIGTSTP)
		s.stoppedPrompt()
		s.bed.Pin(report.PID).AwaitStopped(true)
		s.enter("set -b; kill %1")
		s.Expect("asked")
		s.see("Exit 4")
	})
}

func TestShellKeepsItsTerminalWhenDiewithIsKilled(t *testing.T) {
	inBothJobs(t, "diewith -- actor 'on TERM [ say asked exit 0 ] say ready hold'", func(s *screen) {
		keeper := s.bed.Pin(s.Expect("ready").PPID)
		s.bed.Pin(keeper.PPID).Signal(syscall.SIGKILL)
		s.prompt(137)
		s.Expect("asked")
		keeper.AwaitGone()
		s.enter("(exit 4)")
		s.prompt(4)
	})
}

func TestBackgroundJobStopsForInputAndLeavesTheTerminalAlone(t *testing.T) {
	s := newShell(t)
	s.enter("set -b; diewith -- actor 'report CONT say ready line exit 4' &")
	s.see("Stopped")
	if s.foreground() != s.PID {
		t.Errorf("the job took the terminal from the shell")
	}
	s.enter("fg")
	s.Expect("got-CONT")
	s.enter("")
	s.prompt(4)
}

func TestHostThatUsesPipesKeepsItsTerminal(t *testing.T) {
	t.Parallel()
	for _, line := range []string{"diewith", "diewith --group", "tini", "dumb-init", "catatonit"} {
		t.Run(line, func(t *testing.T) {
			b := newBed(t)
			words := strings.Fields(line)
			args := slices.Concat([]string{link(b, words[0])}, words[1:], []string{"--"}, act("say ready hold"))
			s := onTerminal(t, b, b.Command(shell(`: | "$@" 2>&1 | cat & read key; exit $key`, args...)...))
			command := b.Pin(s.Expect("ready").PID)
			if s.foreground() != s.PID {
				t.Errorf("the host lost its terminal")
			}
			s.enter("4")
			wantExit(t, s.Wait(), 4)
			command.Signal(syscall.SIGKILL)
		})
	}
}

func TestScriptHasItsTerminalBackAfterTheCommandIsKilled(t *testing.T) {
	b := newBed(t)
	s := onTerminal(t, b, b.Command(shell(`"$@"; echo "status $?"; read key; exit $key`, wrap("", bashLine(t)...)...)...))
	s.prompt(0)
	s.enter("kill -9 $$")
	s.see("status 137")
	s.enter("4")
	wantExit(t, s.Finish(), 4)
}

func TestCtrlCBreaksAShellLoop(t *testing.T) {
	t.Parallel()
	const loop = `for i in 1 2; do diewith -- actor "say ready hold"; done`
	for name, line := range map[string]string{"interactive": loop, "script": "bash -c '" + loop + "'"} {
		t.Run(name, func(t *testing.T) {
			s := newShell(t)
			s.enter(line)
			s.Expect("ready")
			s.press(ctrlC)
			s.prompt(130)
			if s.Count("ready") != 1 {
				t.Errorf("the loop went on%s", s.Process)
			}
		})
	}
}

func TestKillINTBeginsAStopAndCtrlCDoesNot(t *testing.T) {
	testbed.OnlyNative(t)
	inBothJobs(t, "diewith --grace 0 -- actor 'report INT report VTALRM say ready hold'", func(s *screen) {
		front := s.bed.Pin(s.bed.Pin(s.Expect("ready").PPID).PPID)
		for range 2 {
			s.press(ctrlC)
			s.Expect("got-INT")
		}
		// The kernel would merge the next SIGINT with one that is still pending.
		front.Signal(syscall.SIGVTALRM)
		s.Expect("got-VTALRM")
		front.Signal(syscall.SIGINT)
		s.prompt(137)
	})
}

func TestSuspendedJobEndsWithItsLauncher(t *testing.T) {
	inBothJobs(t, "diewith -- actor 'ignore HUP detach [ say daemon hold ] say ready hold'", func(s *screen) {
		s.Expect("daemon")
		_, front := s.suspend()
		s.Signal(syscall.SIGKILL)
		s.Finish()
		front.AwaitGone()
	})
}

func TestSuspendedFrontEndsTheTreeWhenItsKeeperIsKilled(t *testing.T) {
	testbed.OnlyNative(t)
	inBothJobs(t, "diewith -- actor 'detach [ say daemon hold ] say ready hold'", func(s *screen) {
		daemon := s.bed.Pin(s.Expect("daemon").PID)
		command, front := s.suspend()
		front.Keeper().Signal(syscall.SIGKILL)
		command.AwaitGone()
		daemon.AwaitGone()
		front.AwaitGone()
	})
}

func TestCtrlZStopsNothingWhereNoShellCouldResumeIt(t *testing.T) {
	t.Parallel()
	command := shell("echo ready >&3; read key; exit $key")
	for name, args := range map[string][]string{
		"session leader": wrap("", command...), "script": shell(`"$@"; exit`, wrap("", command...)...),
		"nested": wrap("", wrap("", command...)...), "PID 1": wrap("", command...), "PID 1, nested": wrap("", wrap("", command...)...),
	} {
		t.Run(name, func(t *testing.T) {
			b := newBed(t)
			cmd := b.Command(args...)
			if name == "PID 1, nested" {
				testbed.OnlyNative(t) // the inner one would stop itself with SIGSTOP
			}
			if strings.HasPrefix(name, "PID 1") {
				cmd = pid1Command(t, b, args...)
			}
			s := onTerminal(t, b, cmd)
			s.Expect("ready")
			s.press(ctrlZ)
			s.see("^Z")
			s.enter("4")
			wantExit(t, s.Finish(), 4)
		})
	}
}

// timeout moves to a process group of its own, which is a no-op for the leader
// of a job and puts any other process in the background.
func TestCommandThatMakesItsOwnGroupKeepsTheTerminal(t *testing.T) {
	command := []string{testbed.RequireTool(t, "timeout"), "99", "sh", "-c", "echo ready >&3; read key; exit $key"}
	t.Parallel()
	t.Run("job", func(t *testing.T) {
		s := newShell(t)
		s.enter("diewith -- timeout 99 sh -c 'echo ready $$ >&3; exec cat -n'")
		cat := s.bed.Pin(s.Expect("ready").PID)
		s.enter("one")
		s.see("1\tone")
		s.press(ctrlZ)
		s.stoppedPrompt()
		cat.AwaitStopped(true)
		s.enter("fg")
		s.see("timeout 99")
		s.enter("two")
		s.see("2\ttwo")
		s.press(ctrlD)
		s.prompt(0)
	})
	for _, place := range []string{"session leader", "PID 1"} {
		t.Run(place, func(t *testing.T) {
			b := newBed(t)
			cmd := b.Command(wrap("", command...)...)
			if place == "PID 1" {
				cmd = pid1Command(t, b, cmd.Args...)
			}
			s := onTerminal(t, b, cmd)
			s.Expect("ready")
			s.enter("4")
			wantExit(t, s.Finish(), 4)
		})
	}
}

func TestGroupOnATerminalNeverSignalsTheLauncher(t *testing.T) {
	b := newBed(t)
	s := onTerminal(t, b, b.Command(act("on USR1 [ say launcher ] launch wait", wrap("--group", act(family)...)...)...))
	front := b.Pin(s.Expect("launched").PID)
	s.ExpectN("ready", 3)
	front.Signal(syscall.SIGUSR1)
	s.Expect("main")
	s.Expect("member")
	s.enter("")
	if got := outcome(s.Process); got != "0 main member" {
		t.Errorf("got %q", got)
	}
}

func TestTreeThatIgnoresSIGHUPEndsWhenTheTerminalCloses(t *testing.T) {
	inBothJobs(t, "diewith -- actor 'ignore HUP on TERM [ say asked exit 0 ] spawn [ ignore HUP say ready hold ] hold'", func(s *screen) {
		s.Expect("ready")
		s.hangUp()
		s.Finish()
		wantReports(s.t, s.Process, "asked")
	})
}

func TestShellInARealContainerHasJobControl(t *testing.T) {
	b := newBed(t)
	s := onTerminal(t, b, image{terminal: true}.command(t, b, "/diewith", "--", "sh", "-i"))
	s.see("# ")
	s.enter("/actor 'report INT report CONT say ready line exit 4'")
	s.Expect("ready")
	s.press(ctrlC)
	s.Expect("got-INT")
	s.press(ctrlZ)
	s.see("Stopped")
	s.see("# ")
	s.enter("fg; exit $?")
	s.Expect("got-CONT")
	s.enter("")
	wantExit(t, s.Finish(), 4)
	wantReports(t, s.Process, "got-INT", "got-CONT")
}
