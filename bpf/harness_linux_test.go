package bpf

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// patience turns a hang into a failure. No test passes by waiting it out.
const patience = 2 * time.Minute

func skipOutsideCI(t *testing.T, reason any) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatal(reason)
	}
	t.Skip(reason)
}

// needKernel skips where the programs cannot load, and otherwise makes the test
// fail if it leaks a descriptor or a child.
func needKernel(t *testing.T) {
	t.Helper()
	if os.Geteuid() != 0 {
		skipOutsideCI(t, "needs root")
	}
	// This also gets os/exec's own first child, and the poller, out of the way.
	if err := shell(":").Run(); err != nil {
		skipOutsideCI(t, err)
	}
	before := descriptors(t)
	t.Cleanup(func() {
		if after := descriptors(t); !slices.Equal(before, after) {
			t.Errorf("descriptors were %q, and are now %q", before, after)
		}
		var info unix.Siginfo
		if err := unix.Waitid(unix.P_ALL, 0, &info, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil); !errors.Is(err, unix.ECHILD) {
			t.Errorf("a child is left: waitid gave %v", err)
		}
	})
}

func descriptors(t *testing.T) []string {
	t.Helper()
	entries, err := os.ReadDir("/proc/self/fd")
	check(t, err)
	var targets []string
	for _, entry := range entries {
		target, err := os.Readlink("/proc/self/fd/" + entry.Name())
		// The runtime opens its poller whenever it first needs it.
		if err == nil && !strings.HasPrefix(target, "anon_inode:[event") {
			targets = append(targets, target)
		}
	}
	slices.Sort(targets)
	return targets
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// checkLoad tells a machine that cannot trace from programs that are broken.
func checkLoad(t *testing.T, err error) {
	t.Helper()
	if errors.Is(err, errors.ErrUnsupported) || errors.Is(err, os.ErrPermission) {
		skipOutsideCI(t, err)
	}
	if err != nil {
		t.Fatalf("%v\n%+v", err, errors.Unwrap(err))
	}
}

func manage(t *testing.T, tracer *Tracer, err error) *Tracer {
	t.Helper()
	checkLoad(t, err)
	watchdog := time.AfterFunc(patience, func() { _ = tracer.Close() })
	t.Cleanup(func() {
		watchdog.Stop()
		check(t, tracer.Close())
	})
	return tracer
}

func childTracer(t *testing.T) *Tracer {
	t.Helper()
	tracer, err := TraceChildren()
	return manage(t, tracer, err)
}

func treeTracer(t *testing.T, pid int) *Tracer {
	t.Helper()
	tracer, err := TraceTree(pid)
	return manage(t, tracer, err)
}

// cramped returns a tracer with one map made small, to overflow it cheaply.
func cramped(t *testing.T, p plan, name string, capacity int) *Tracer {
	t.Helper()
	p.maps[name] = uint32(capacity)
	inner, err := startTracer(p)
	return manage(t, &Tracer{inner}, err)
}

func readAll(tracer *Tracer) ([]Event, error) {
	var events []Event
	for {
		event, err := tracer.Read()
		if errors.Is(err, io.EOF) {
			return events, nil
		}
		if err != nil {
			return events, err
		}
		events = append(events, event)
	}
}

func untilEOF(t *testing.T, tracer *Tracer) []Event {
	t.Helper()
	events, err := readAll(tracer)
	check(t, err)
	return events
}

func finish(t *testing.T, tracer *Tracer) []Event {
	t.Helper()
	tracer.Finish()
	return untilEOF(t, tracer)
}

func ofKind(events []Event, kind Kind) []Event {
	return slices.DeleteFunc(slices.Clone(events), func(e Event) bool { return e.Kind != kind })
}

func exitOf(t *testing.T, events []Event, pid int) Event {
	t.Helper()
	exits := slices.DeleteFunc(ofKind(events, Exit), func(e Event) bool { return e.PID != pid })
	if len(exits) != 1 {
		t.Fatalf("process %d has %d exits in %v", pid, len(exits), events)
	}
	return exits[0]
}

func shell(script string) *exec.Cmd { return exec.Command("/bin/sh", "-c", script) }

func role(name string) *exec.Cmd {
	cmd := exec.Command(self())
	cmd.Env = append(os.Environ(), roleVariable+"="+name)
	cmd.Stderr = os.Stderr
	return cmd
}

// subshells is a script that forks n short-lived processes, one after another.
func subshells(n int) string {
	return fmt.Sprintf(`i=0; while [ $i -lt %d ]; do (exit 0); i=$((i+1)); done`, n)
}

type child struct {
	*exec.Cmd
	pid    int
	stdin  io.WriteCloser
	stdout *bufio.Reader
}

func start(t *testing.T, cmd *exec.Cmd) *child {
	t.Helper()
	stdin, err := cmd.StdinPipe()
	check(t, err)
	stdout, err := cmd.StdoutPipe()
	check(t, err)
	check(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill() // both fail harmlessly if the test has waited
		_ = cmd.Wait()
	})
	return &child{cmd, cmd.Process.Pid, stdin, bufio.NewReader(stdout)}
}

func startReady(t *testing.T, cmd *exec.Cmd) *child {
	t.Helper()
	c := start(t, cmd)
	if line := c.line(t); line != "ready" {
		t.Fatalf("the child said %q", line)
	}
	return c
}

func (c *child) line(t *testing.T) string {
	t.Helper()
	line, err := c.stdout.ReadString('\n')
	check(t, err)
	return strings.TrimSuffix(line, "\n")
}

// release closes the child's input, and waits for it and all who share its output.
func (c *child) release() {
	_ = c.stdin.Close()
	_, _ = io.Copy(io.Discard, c.stdout)
	_ = c.Wait() // the tests take the status from the events
}

// signalFromShell has a process of its own send the signal, and returns its PID.
func (c *child) signalFromShell(t *testing.T, signal syscall.Signal) int {
	t.Helper()
	sender := shell(fmt.Sprintf("kill -%d %d", signal, c.pid))
	check(t, sender.Run())
	return sender.Process.Pid
}

// rerunAsInit runs tests as PID 1 of a new namespace, unless this is one already.
func rerunAsInit(t *testing.T, pattern string) (reran bool) {
	t.Helper()
	if os.Getpid() == 1 {
		return false
	}
	checkLoad(t, Check())
	cmd := exec.Command(self(), "-test.v", "-test.run="+pattern,
		fmt.Sprint("-test.short=", testing.Short()), fmt.Sprint("-test.timeout=", patience))
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWPID, Pdeathsig: unix.SIGKILL}
	output, err := cmd.CombinedOutput()
	if errors.Is(err, unix.EPERM) {
		skipOutsideCI(t, "cannot make a PID namespace")
	}
	if err != nil || !strings.Contains(string(output), "--- PASS") {
		t.Fatalf("in a PID namespace: %v\n%s", err, output)
	}
	return true
}
