//go:build linux || darwin || freebsd || openbsd || netbsd

package diewith_test

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/diewith/diewith"
	"github.com/diewith/diewith/internal/end/result"
	"github.com/diewith/diewith/internal/sys/peers"
	"github.com/diewith/diewith/test/testbed"
)

func TestTimeoutStopsTheRunAndSaysSo(t *testing.T) {
	h := newHost(t)
	process, err := h.Group.Start(h.actor("hold"), diewith.Options{Timeout: 50 * time.Millisecond})
	h.Check(err)
	if err := process.Wait(); exitCode(err) != 124 || process.Result().Reason != diewith.ReasonTimeout {
		t.Errorf("Wait gave %v, and Result %+v", err, process.Result())
	}
}

func TestStopReturnsOnlyAfterOnStop(t *testing.T) {
	h := newHost(t)
	cmd := h.actor(obedient)
	cmd.Dir, cmd.Env = h.Dir, append(os.Environ(), "WORD=stopped")
	process, err := h.Group.Start(cmd, diewith.Options{Grace: -1, OnStop: "sleep 0.1; echo $WORD >>ran"})
	h.Check(err)
	h.expect("ready")
	h.Check(process.Stop(t.Context()))
	h.WantFile("ran", "stopped\n")
}

func TestOrderSaysWhetherAChildWaitsForItsParent(t *testing.T) {
	// This parent handles SIGTERM, so by default its child would wait for it.
	h := newHost(t)
	_, child := h.start("ignore TERM spawn [ "+obedient+" ] hold", diewith.Options{Order: diewith.OrderAll, Grace: forever})
	h.Pin(h.List()[0].PID).Signal(syscall.SIGTERM)
	child.AwaitGone()
	_ = h.Shutdown(expired()) // it says that it had to kill

	// This parent ignores SIGTERM, so by default its child would be asked at once.
	cmd := exec.Command("sh", "-c", `trap '' TERM; "$@" & wait`, "sh", testbed.Actor(), obedient)
	cmd.ExtraFiles = h.theirs
	process, err := h.Group.Start(cmd, diewith.Options{Order: diewith.OrderMainFirst, Grace: 200 * time.Millisecond})
	h.Check(err)
	h.expect("ready")
	h.Check(process.Stop(t.Context()))
	if got := process.Result(); got.Signal != syscall.SIGKILL {
		t.Errorf("the command did not have to wait out its grace period alone: %+v", got)
	}
}

func TestContainPutsTheTreeInANamespaceOrACgroup(t *testing.T) {
	testbed.OnlyLinux(t)
	testbed.OnlyNative(t)
	testbed.RequireRoot(t)
	const show = "readlink /proc/self/ns/pid; cat /proc/self/cgroup"
	outside, err := exec.Command("sh", "-c", show).Output()
	for _, boundary := range []diewith.Containment{diewith.ContainPIDNamespace, diewith.ContainCgroup} {
		h := newHost(t)
		h.Check(err)
		var inside strings.Builder
		cmd := exec.Command("sh", "-c", show)
		cmd.Stdout = &inside
		process, err := h.Group.Start(cmd, diewith.Options{Contain: boundary})
		if err != nil && strings.Contains(err.Error(), "is unavailable") {
			testbed.Unavailable(t, "%v", err)
		}
		h.Check(err)
		h.Check(process.Wait())
		namespace, _, _ := strings.Cut(string(outside), "\n")
		if moved := !strings.HasPrefix(inside.String(), namespace); inside.String() == string(outside) || moved != (boundary == diewith.ContainPIDNamespace) {
			t.Errorf("under %s the command is in:\n%s", boundary, &inside)
		}
	}
}

func TestSpareInUseLeavesADaemonThatHasAClient(t *testing.T) {
	if err := peers.Check(); err != nil {
		t.Skip(err)
	}
	h := newHost(t)
	socket := h.Dir + "/socket"
	process, daemon := h.start("detach [ listen "+socket+" say ready accept say serving hold ] hold", diewith.Options{SpareInUse: true})
	client, err := net.Dial("unix", socket)
	h.Check(err)
	defer func() { _ = client.Close() }()
	h.expect("serving")
	h.Check(process.Stop(t.Context()))
	h.want(false, daemon)
	if got := process.Result().Spared; !slices.Equal(got, []string{fmt.Sprintf("actor (%d)", daemon.PID)}) {
		t.Errorf("Spared is %q", got)
	}
}

func TestOptionsThatCannotWorkAreRefusedByName(t *testing.T) {
	for phrase, options := range map[string]diewith.Options{
		"Options.Order":   {Order: "last"},
		"Options.Contain": {Contain: "jail"},
		"Options.Timeout": {Timeout: -1},
		"cannot spare":    {Contain: diewith.ContainCgroup, SpareInUse: true},
	} {
		if err := diewith.Wrap(exec.Command("true"), options); err == nil || !strings.Contains(err.Error(), phrase) {
			t.Errorf("got %v, want %q", err, phrase)
		}
	}
	h := newHost(t)
	h.plain("hold")
	children, err := diewith.Children(os.Getpid(), nil)
	h.Check(err)
	if _, err := h.Adopt(children[0], diewith.Options{OnStop: "true"}); err == nil || !strings.Contains(err.Error(), "OnStop") {
		t.Errorf("Adopt gave %v", err)
	}
}

func TestSignalReachesTheCommandAloneAndBeginsNoStop(t *testing.T) {
	h := newHost(t)
	process, child := h.start("report TERM report USR1 spawn [ "+obedient+" ] hold", diewith.Options{Grace: -1})
	for sig, report := range map[syscall.Signal]string{syscall.SIGTERM: "got-TERM", syscall.SIGUSR1: "got-USR1"} {
		h.Check(process.Signal(sig))
		if pid := h.expect(report); pid != process.CommandPID() {
			t.Errorf("process %d had the signal", pid)
		}
	}
	h.want(false, child)
	h.Check(process.Signal(os.Kill))
	if got := process.Result(); got.Signal != syscall.SIGKILL || got.Reason != diewith.ReasonCommand {
		t.Errorf("the result is %+v", got)
	}
	if err := process.Signal(os.Interrupt); !errors.Is(err, os.ErrProcessDone) {
		t.Errorf("a signal after its exit gave %v", err)
	}
}

func TestProcessStopEndsThatRunAndNoSuccessor(t *testing.T) {
	h := newHost(t)
	first, command := h.start(obedient, diewith.Options{})
	h.Check(first.Stop(t.Context()))
	h.want(true, command)
	if first.Result().Reason != diewith.ReasonSignal {
		t.Errorf("the result is %+v", first.Result())
	}
	_, successor := h.start(obedient, diewith.Options{})
	h.Check(first.Stop(expired()))
	h.want(false, successor)
}

func TestReasonsAreSpelledAsTheWatcherWritesThem(t *testing.T) {
	for public, written := range map[string]result.Reason{
		diewith.ReasonCommand: result.Command, diewith.ReasonSignal: result.Signal, diewith.ReasonTimeout: result.Timeout,
		diewith.ReasonMaxMemory: result.MaxMemory, diewith.ReasonMaxProcesses: result.MaxProcesses,
		diewith.ReasonFront: result.Front, diewith.ReasonKeeper: result.Keeper,
	} {
		if public != string(written) {
			t.Errorf("%q is written as %q", public, written)
		}
	}
}
