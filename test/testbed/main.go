package testbed

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/diewith/diewith/internal/end/tree"
	"github.com/diewith/diewith/internal/sys/proc"
	"github.com/diewith/diewith/subreaper"
)

const (
	// supervisedVariable marks the process that runs the tests.
	supervisedVariable = "TESTBED_SUPERVISED"
	// testVariable names the one top-level test that this process was started for.
	testVariable = "TESTBED_TEST"
)

// Main is a package's TestMain. Each top-level test runs, with its subtests, in a
// process and a PID namespace of its own, and fails if it leaves a process or a
// descriptor behind.
//
// The tests share one process and the machine's namespace where the system gives no
// other, under a kernel model, which hears of no forks in a namespace, and with
// TESTBED_SHARE=1, as for a debugger or a profile. See also [ShareNamespace].
func Main(m *testing.M) {
	Supervise(func() int {
		if err := flag.Set("test.parallel", fmt.Sprint(testsAtOnce())); err != nil {
			panic(err)
		}
		isolateTests(m)
		before := Descriptors()
		code := m.Run()
		if after := Descriptors(); code == 0 && !slices.Equal(before, after) {
			fmt.Fprintf(os.Stderr, "FAIL: descriptors leaked: %v before, %v after\n", before, after)
			return 1
		}
		return code
	})
}

// testsAtOnce is more than the cores, since the tests mostly wait.
func testsAtOnce() int { return max(8, runtime.NumCPU()) }

// Supervise runs this program again, without a terminal, and calls work there.
// Here it reaps the orphans, and afterwards ends and reports any that are left.
// It does not return.
func Supervise(work func() (code int)) {
	if os.Getenv(supervisedVariable) != "" {
		os.Exit(work())
	}
	code, err := supervise()
	if err != nil {
		fmt.Fprintln(os.Stderr, "FAIL:", err)
		code = max(code, 1)
	}
	os.Exit(code)
}

func supervise() (code int, _ error) {
	if os.Getpid() == 1 {
		if err := mountProc(); err != nil {
			return 1, err
		}
	}
	if os.Getenv(binVariable) == "" {
		dir, err := sharedTempDir()
		if err != nil {
			return 1, err
		}
		defer os.RemoveAll(dir)
		_ = os.Setenv(binVariable, dir)
	}
	_ = subreaper.Enable() // without one, only each Bed's own check is left
	wake := make(chan os.Signal, 8)
	signal.Notify(wake, syscall.SIGCHLD, syscall.SIGINT, syscall.SIGTERM)
	stopPassingOnIgnoredSignals()
	stopPassingOnDescriptors()
	stopPassingOnAgents()
	self, err := os.Executable()
	if err != nil {
		return 1, err
	}
	worker := &exec.Cmd{Path: self, Args: os.Args, Stdout: os.Stdout, Stderr: os.Stderr, SysProcAttr: &syscall.SysProcAttr{Setsid: true}}
	if os.Getenv(testVariable) != "" {
		worker.Stdin = os.Stdin // its gate
	}
	worker.Env = append(os.Environ(), supervisedVariable+"=1")
	if err := worker.Start(); err != nil {
		return 1, err
	}
	for {
		change, _ := subreaper.Reap()
		if change.PID == worker.Process.Pid && (change.Status.Exited() || change.Status.Signaled()) {
			return max(change.Status.ExitStatus(), -change.Status.ExitStatus()), endLeftovers(wake)
		}
		if change.PID == 0 && <-wake != syscall.SIGCHLD {
			_ = worker.Process.Kill()
		}
	}
}

// stopPassingOnIgnoredSignals keeps nohup, or a shell's $(...), from changing
// what the tests see. A child inherits "ignored", but not "caught".
func stopPassingOnIgnoredSignals() {
	dropped := make(chan os.Signal, 1)
	signal.Notify(dropped, syscall.SIGTSTP, syscall.SIGTTIN, syscall.SIGTTOU)
	if signal.Ignored(syscall.SIGHUP) {
		signal.Notify(dropped, syscall.SIGHUP)
	}
}

// stopPassingOnDescriptors keeps what a shell or a CI agent has left open from
// changing which descriptors the tests find free.
func stopPassingOnDescriptors() {
	for _, fd := range Descriptors() {
		if fd > syscall.Stderr {
			syscall.CloseOnExec(fd)
		}
	}
}

// stopPassingOnAgents keeps an agent that runs the tests from making a suspect of
// every process that they leave.
func stopPassingOnAgents() {
	for _, name := range []string{"CLAUDECODE", "CLAUDE_PID", "CODEX_THREAD_ID", "CODEX_SANDBOX", "CURSOR_AGENT", "GEMINI_CLI", "OPENCODE", "OPENCODE_PID"} {
		_ = os.Unsetenv(name)
	}
}

// endLeftovers gives the last orphans a moment to finish exiting.
func endLeftovers(wake <-chan os.Signal) (leak error) {
	patience := time.After(5 * time.Second)
	for rounds := 0; rounds < 100; {
		change, err := subreaper.Reap()
		if err != nil {
			break
		}
		if change.PID != 0 {
			continue
		}
		select {
		case <-wake:
		case <-patience:
			rounds, patience = rounds+1, time.After(20*time.Millisecond)
			tree.Descendants(0).Walk(func(member *tree.Member) {
				if args, _ := proc.Args(member.PID()); rounds == 1 {
					leak = errors.Join(leak, fmt.Errorf("leaked %s %.200q", member, args))
				}
				_ = member.Signal(syscall.SIGKILL)
			})
		}
	}
	return leak
}

func sharedTempDir() (string, error) {
	dir, err := os.MkdirTemp("", "diewith-test-")
	if err != nil {
		return "", err
	}
	return dir, os.Chmod(dir, 0o755)
}

// Descriptors lists this process's open descriptors.
func Descriptors() []int {
	// The runtime opens its poller's descriptors on first use, and keeps them.
	if r, w, err := os.Pipe(); err == nil {
		_, _ = r.Close(), w.Close()
	}
	var open []int
	for fd := range 4096 {
		var st syscall.Stat_t
		if syscall.Fstat(fd, &st) == nil {
			open = append(open, fd)
		}
	}
	return open
}
