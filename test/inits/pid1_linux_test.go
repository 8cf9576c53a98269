package inits

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/diewith/diewith/internal/sys/proc"
	"github.com/diewith/diewith/test/testbed"
)

// withOwnProc gives a new PID namespace its /proc, and then becomes the program.
func withOwnProc(args ...string) []string {
	return shell(`mount -t proc proc /proc && exec "$@"`, args...)
}

var namespacesWork = sync.OnceValue(func() error {
	args := withOwnProc("true")
	probe := exec.Command(args[0], args[1:]...)
	probe.SysProcAttr = testbed.NewNamespace()
	return probe.Run()
})

// pid1Command returns a command that is the PID 1 of a new namespace.
func pid1Command(t *testing.T, b *testbed.Bed, args ...string) *exec.Cmd {
	t.Helper()
	if err := namespacesWork(); err != nil {
		testbed.Unavailable(t, "needs a PID namespace: %v", err)
	}
	cmd := b.Command(withOwnProc(args...)...)
	cmd.SysProcAttr = testbed.NewNamespace()
	return cmd
}

func asPID1(t *testing.T, b *testbed.Bed) starter {
	t.Helper()
	return func(args ...string) *testbed.Process { return b.StartCommand(pid1Command(t, b, args...)) }
}

func childrenOf(b *testbed.Bed, pid int) []proc.Info {
	table, err := proc.Table()
	b.Check(err)
	return slices.DeleteFunc(table, func(info proc.Info) bool { return info.PPID != pid })
}

func TestPID1IsTheCommandsParentAndOnlyOtherProcess(t *testing.T) {
	b := newBed(t)
	p := asPID1(t, b)(wrap("", act("say ready line")...)...)
	if parent, children := p.Expect("ready").PPID, childrenOf(b, p.PID); parent != 1 || len(children) != 1 {
		t.Errorf("the command's parent is %d, and PID 1's children are %v", parent, children)
	}
	p.Send("")
	wantSilentExit(t, p.Finish(), 0)
}

func TestPID1LetsAWorkerFinishAfterItsMasterHasExited(t *testing.T) {
	p := asPID1(t, newBed(t))(wrap("--grace 1m", act("on TERM [ exit 4 ] spawn [ on TERM [ sleep 1s say finished exit 0 ] say ready hold ] hold")...)...)
	p.Expect("ready")
	p.Signal(syscall.SIGTERM)
	wantSilentExit(t, p.Finish(), 4)
	wantReports(t, p, "finished")
}

func TestPID1GivesADaemonSIGTERM(t *testing.T) {
	p := asPID1(t, newBed(t))(wrap("", act("daemon [ on TERM [ say asked exit 0 ] say ready hold ] hold")...)...)
	p.Expect("ready")
	p.Signal(syscall.SIGTERM)
	wantSilentExit(t, p.Finish(), 143)
	wantReports(t, p, "asked")
}

func TestPID1GivesTheCommandAloneSIGTERM(t *testing.T) {
	// Only the child of a process that ignores SIGTERM shows the difference from other runs.
	p := asPID1(t, newBed(t))(wrap("-v", shell(`trap "" TERM; "$@" & read line; echo flushed >&3; exit 4`, act("on TERM [ say asked exit 0 ] say ready hold")...)...)...)
	p.Expect("ready")
	p.Signal(syscall.SIGTERM)
	p.ExpectStderr("stopping")
	p.Signal(syscall.SIGWINCH) // it is logged after the stop's first scan
	p.ExpectStderr("received SIGWINCH")
	p.Send("")
	wantExit(t, p.Finish(), 4)
	wantReports(t, p, "flushed", "asked")
}

func TestPID1ReportsADeathBySIGINTAsAStatus(t *testing.T) {
	wantSilentExit(t, asPID1(t, newBed(t))(wrap("", shell("kill -INT $$")...)...).Finish(), 130)
}

func TestPID1KeepsStdoutForOthersToWriteTo(t *testing.T) {
	// Once a signal has been forwarded, diewith has closed all that it will.
	p := asPID1(t, newBed(t))(wrap("", shell(`trap 'echo logged >/proc/1/fd/1; exit 4' USR1; sleep 99 & kill -USR1 1; wait`)...)...)
	if result := p.Finish(); result.Code != 4 || result.Stdout != "logged\n" {
		t.Errorf("got %+v", result)
	}
}

var caughtSignals = regexp.MustCompile(`SigCgt:\s*(\w+)`)

// The runtime leaves SIGTSTP alone, so a handler for it is diewith's own.
func catchesSignals(pid int) bool {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	match := caughtSignals.FindSubmatch(status)
	if match == nil {
		return false
	}
	mask, _ := strconv.ParseUint(string(match[1]), 16, 64)
	return mask&(1<<(syscall.SIGTSTP-1)) != 0
}

func TestPID1LosesNoSignalDuringStartUp(t *testing.T) {
	start := asPID1(t, newBed(t))
	for range 20 {
		p := start(wrap("", "sleep", "99")...)
		// Any pause here would miss the start-up.
		for deadline := time.Now().Add(testbed.Patience); !catchesSignals(p.PID); {
			if time.Now().After(deadline) {
				t.Fatalf("diewith catches no signals%s", p)
			}
		}
		p.Signal(syscall.SIGTERM)
		wantSilentExit(t, p.Finish(), 143)
	}
}

func TestPID1ForwardsEverySignalThoughItsLogIsBroken(t *testing.T) {
	b := newBed(t)
	forwarded := []syscall.Signal{
		syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGABRT, syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGALRM, syscall.SIGSEGV,
		syscall.SIGCONT, syscall.SIGTSTP, syscall.SIGWINCH, syscall.SIGPWR, 37,
	}
	script := ""
	for _, sig := range forwarded {
		script += fmt.Sprintf("report %d ", sig)
	}
	unread, stderr, err := os.Pipe()
	b.Check(err)
	defer stderr.Close()
	b.Check(unread.Close())
	cmd := pid1Command(t, b, wrap("-v", act(script+"say ready line exit 4")...)...)
	cmd.Stderr = stderr
	p := b.StartCommand(cmd)
	p.Expect("ready")
	for _, sig := range forwarded {
		p.Signal(sig)
		p.Expect(fmt.Sprintf("got-%d", sig))
	}
	p.Send("")
	wantExit(t, p.Finish(), 4)
}

func TestPID1OutlivesAFullProcessTable(t *testing.T) {
	testbed.RequireRoot(t)
	setpriv, prlimit := testbed.RequireTool(t, "setpriv"), testbed.RequireTool(t, "prlimit")
	// The limit covers threads, and binds only an ordinary user.
	user := strconv.Itoa(testbed.Nobody)
	asUser := []string{setpriv, "--reuid", user, "--regid", user, "--clear-groups"}
	b := newBed(t)
	p := asPID1(t, b)(slices.Concat(asUser, wrap("-v", act("report USR1 times 20 [ detach [ say ready hold ] ] line exit 4")...))...)
	p.ExpectN("ready", 20)
	p.Signal(syscall.SIGUSR1) // its answer shows that diewith has finished starting
	p.Expect("got-USR1")
	wantSilentExit(t, b.Run(append(asUser, prlimit, "--nproc=0", "--pid", strconv.Itoa(p.PID))...), 0)
	for range 200 {
		p.Signal(syscall.SIGUSR1)
		p.Expect("got-USR1")
	}
	p.Send("")
	wantExit(t, p.Finish(), 4, "ended 20 processes")
}

func TestRefusedSignalIsAWarning(t *testing.T) {
	testbed.RequireRoot(t)
	setpriv := testbed.RequireTool(t, "setpriv")
	inBothForms(t, func(t *testing.T, start starter) {
		t.Helper()
		command := append([]string{setpriv, "--reuid", strconv.Itoa(testbed.Nobody)}, act("say ready line exit 4")...)
		p := start(append([]string{setpriv, "--bounding-set=-kill", "--inh-caps=-kill"}, wrap("", command...)...)...)
		p.Expect("ready")
		p.Signal(syscall.SIGUSR1)
		p.ExpectStderr("cannot pass SIGUSR1")
		p.Send("")
		wantExit(t, p.Finish(), 4, "CAP_KILL")
	})
}

func TestRunsSilentlyUnderAnotherInit(t *testing.T) {
	for _, name := range []string{"tini", "dumb-init", "catatonit"} {
		t.Run(name, func(t *testing.T) {
			inner := wrap("--order main-first --grace 1m", act("on TERM [ exit 4 ] detach [ on TERM [ say asked exit 0 ] say ready hold ] hold")...)
			p := asPID1(t, newBed(t))(append([]string{testbed.RequireTool(t, name), "--"}, inner...)...)
			p.Expect("ready")
			p.Signal(syscall.SIGTERM)
			wantSilentExit(t, p.Finish(), 4)
			wantReports(t, p, "asked")
		})
	}
}

func TestPauseReapsAsPID1(t *testing.T) {
	b := newBed(t)
	p := asPID1(t, b)(act("spawn [ times 5 [ spawn [ say ready line ] ] ] exec", testbed.Diewith(), "pause")...)
	p.ExpectN("ready", 5)
	b.Check(p.Stdin.Close())
	awaitRelease(t, p)
	b.Eventually("every orphan is reaped", func() bool { return len(childrenOf(b, p.PID)) == 0 })
	p.Signal(syscall.SIGTERM)
	wantSilentExit(t, p.Finish(), 0)
}
