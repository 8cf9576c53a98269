package bpf

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

const waitingShell = "echo ready; read _"

func wantKilled(t *testing.T, exit Event, signal syscall.Signal, cause Cause, sender int) {
	t.Helper()
	if exit.Signal != signal || exit.Cause != cause || exit.SenderPID != sender || exit.Code != 0 {
		t.Errorf("got %v, want %v from %v %d", exit, signal, cause, sender)
	}
}

func TestSenderOutsideTheTree(t *testing.T) {
	// The kernel takes another path for a signal that dumps core.
	for _, signal := range []syscall.Signal{unix.SIGTERM, unix.SIGKILL, unix.SIGSEGV, 40} {
		t.Run(signal.String(), func(t *testing.T) {
			needKernel(t)
			victim := startReady(t, shell(waitingShell))
			tracer := treeTracer(t, victim.pid)
			sender := victim.signalFromShell(t, signal)
			exit := exitOf(t, untilEOF(t, tracer), victim.pid)
			wantKilled(t, exit, signal, CauseProcess, sender)
			if exit.SenderComm != "sh" {
				t.Errorf("got %v", exit)
			}
		})
	}
}

func TestSenderOutsideTheNamespace(t *testing.T) {
	needKernel(t)
	ours := childTracer(t)
	cmd := role("report-killer")
	cmd.SysProcAttr = &unix.SysProcAttr{Cloneflags: unix.CLONE_NEWPID}
	observer := startReady(t, cmd)
	for _, event := range ofKind(finish(t, ours), Exec) {
		if event.PPID == observer.pid {
			(&child{pid: event.PID}).signalFromShell(t, unix.SIGTERM)
		}
	}
	check(t, observer.stdin.Close())
	if got, want := observer.line(t), `1 15 process 0 "sh"`; got != want {
		t.Errorf("the observer saw %s, want %s", got, want)
	}
}

func TestSenderIsItself(t *testing.T) {
	needKernel(t)
	tracer := childTracer(t)
	c := start(t, shell("kill -TERM $$"))
	c.release()
	wantKilled(t, exitOf(t, finish(t, tracer), c.pid), unix.SIGTERM, CauseProcess, c.pid)
}

func TestEarlierSendersAreNotBlamed(t *testing.T) {
	for name, action := range map[string]string{"ignored": `""`, "handled": ":"} {
		t.Run(name, func(t *testing.T) {
			needKernel(t)
			tracer := childTracer(t)
			victim := startReady(t, shell(`trap `+action+` TERM; echo ready; until read _; do :; done; trap - TERM; `+waitingShell))
			victim.signalFromShell(t, unix.SIGTERM)
			_, err := fmt.Fprintln(victim.stdin)
			check(t, err)
			victim.line(t)
			killer := victim.signalFromShell(t, unix.SIGTERM)
			victim.release()
			wantKilled(t, exitOf(t, finish(t, tracer), victim.pid), unix.SIGTERM, CauseProcess, killer)
		})
	}
}

func TestLaterSendersAreNotBlamed(t *testing.T) {
	for name, tc := range map[string]struct {
		victim *exec.Cmd
		later  []syscall.Signal
	}{
		"while blocked": {role("block"), []syscall.Signal{unix.SIGUSR1, unix.SIGUSR2}},
		"while dying":   {shell(waitingShell), []syscall.Signal{unix.SIGUSR1, unix.SIGKILL}},
	} {
		t.Run(name, func(t *testing.T) {
			needKernel(t)
			tracer := childTracer(t)
			victim := startReady(t, tc.victim)
			killer := victim.signalFromShell(t, unix.SIGUSR1)
			for _, signal := range tc.later {
				check(t, unix.Kill(victim.pid, signal))
			}
			victim.release()
			wantKilled(t, exitOf(t, finish(t, tracer), victim.pid), unix.SIGUSR1, CauseProcess, killer)
		})
	}
}

func TestSurvivedSignalLeavesNoTrace(t *testing.T) {
	needKernel(t)
	tracer := childTracer(t)
	c := start(t, shell("trap : TERM; kill -TERM $$; exit 15"))
	c.release()
	if exit := exitOf(t, finish(t, tracer), c.pid); exit.Code != 15 || exit.Signal != 0 || exit.Cause != CauseUnknown {
		t.Errorf("got %v", exit)
	}
	for _, name := range []string{"tree", "signals"} {
		if key, err := tracer.tracer.session.Maps[name].NextKeyBytes(nil); key != nil || err != nil {
			t.Errorf("the map %s still has %v, %v", name, key, err)
		}
	}
}

func TestFault(t *testing.T) {
	needKernel(t)
	tracer := childTracer(t)
	c := start(t, role("fault"))
	c.release()
	wantKilled(t, exitOf(t, finish(t, tracer), c.pid), unix.SIGSEGV, CauseFault, 0)
}

func TestBrokenPipe(t *testing.T) {
	needKernel(t)
	tracer := childTracer(t)
	reader, writer, err := os.Pipe()
	check(t, err)
	check(t, reader.Close())
	cmd := shell("echo lost")
	cmd.Stdout = writer
	_ = cmd.Run() // the event has the status
	check(t, writer.Close())
	wantKilled(t, exitOf(t, finish(t, tracer), cmd.Process.Pid), unix.SIGPIPE, CauseKernel, 0)
}

func TestKillByTheKernelIsNotAlwaysOOM(t *testing.T) {
	needKernel(t)
	tracer := childTracer(t)
	// The end of a namespace's first process kills the rest.
	cmd := shell(`exec 3<&0; read _ <&3 &`)
	cmd.SysProcAttr = &unix.SysProcAttr{Cloneflags: unix.CLONE_NEWPID}
	check(t, start(t, cmd).Wait())
	events := finish(t, tracer)
	wantKilled(t, exitOf(t, events, ofKind(events, Fork)[1].PID), unix.SIGKILL, CauseKernel, 0)
}

func TestOOMKiller(t *testing.T) {
	needKernel(t)
	tracer := childTracer(t)
	group := smallMemoryCgroup(t)
	hog := startReady(t, role("hog"))
	check(t, os.WriteFile(group+"/cgroup.procs", []byte(strconv.Itoa(hog.pid)), 0))
	hog.release()
	wantKilled(t, exitOf(t, finish(t, tracer), hog.pid), unix.SIGKILL, CauseOOM, 0)
}

// smallMemoryCgroup makes a cgroup of 16 MiB, without swap, below our own.
func smallMemoryCgroup(t *testing.T) string {
	t.Helper()
	memberships, err := os.ReadFile("/proc/self/cgroup")
	check(t, err)
	var parent, limit, swap string
	for line := range strings.Lines(string(memberships)) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if fields[1] == "memory" {
			parent, limit, swap = "/sys/fs/cgroup/memory"+fields[2], "memory.limit_in_bytes", "memory.swappiness"
			break
		}
		if fields[1] == "" {
			parent, limit, swap = "/sys/fs/cgroup"+fields[2], "memory.max", "memory.swap.max"
		}
	}
	if parent == "" {
		skipOutsideCI(t, "needs a memory cgroup")
	}
	group, err := os.MkdirTemp(parent, "diewith-test-")
	if err != nil {
		skipOutsideCI(t, err)
	}
	t.Cleanup(func() { check(t, os.Remove(group)) })
	if err := os.WriteFile(filepath.Join(group, limit), []byte("16M"), 0); err != nil {
		// cgroup v2 gives it to no child of a cgroup that has processes, even for root.
		t.Skip("needs the memory controller in a child of our cgroup: ", err)
	}
	_ = os.WriteFile(filepath.Join(group, swap), []byte("0"), 0) // absent on a kernel without swap
	return group
}
