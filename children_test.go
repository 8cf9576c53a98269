//go:build linux || darwin || freebsd || openbsd || netbsd

package diewith_test

import (
	"os"
	"slices"
	"syscall"
	"testing"

	"github.com/diewith/diewith"
	"github.com/diewith/diewith/test/testbed"
)

func TestChildrenListsThoseOfEveryThreadAndNoGrandchild(t *testing.T) {
	b := testbed.New(t)
	p := b.Start(testbed.Act("spawn [ spawn [ say below hold ] say ready hold ] " +
		"thread [ spawn [ say ready hold ] ] on USR1 [ spawn [ say ready hold ] hold ] raise USR1 hold")...)
	var want, got []int
	for _, report := range p.ExpectN("ready", 3) {
		want = append(want, report.PID)
	}
	p.Expect("below")
	children, err := diewith.Children(p.PID, nil)
	for _, child := range children {
		got = append(got, child.PID)
	}
	slices.Sort(want)
	slices.Sort(got)
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
	if _, err := diewith.Children(-1, nil); err == nil {
		t.Error("process -1 has children")
	}
}

func (h *host) child(argument string) diewith.Child {
	h.t.Helper()
	children, err := diewith.Children(os.Getpid(), func(args []string) bool { return slices.Contains(args, argument) })
	if err != nil || len(children) != 1 {
		h.t.Fatalf("the children with %q are %v, %v", argument, children, err)
	}
	return children[0]
}

func TestChildHasItsArgumentsRightAfterItsStart(t *testing.T) {
	h := newHost(t)
	for range 30 {
		cmd := h.plain("hold", "new")
		if child := h.child("new"); child.PID != cmd.Process.Pid {
			t.Errorf("found %+v, want process %d", child, cmd.Process.Pid)
		}
		_, _ = cmd.Process.Kill(), cmd.Wait()
	}
}

func TestAdoptedTreeIsStoppedAndOtherChildrenAreLeft(t *testing.T) {
	h := newHost(t)
	server := h.plain("on TERM [ exit 5 ] detach [ say ready hold ] hold", "mcp-server")
	worker := h.Pin(h.expect("ready"))
	h.plain(obedient, "language-server")
	other := h.Pin(h.expect("ready"))
	_, err := h.Group.Start(h.actor(obedient, "mcp-server"), diewith.Options{Name: "wrapped"})
	h.Check(err)
	h.expect("ready")

	process, err := h.Adopt(h.child("mcp-server"), diewith.Options{Scope: "sdk", Grace: forever})
	h.Check(err)
	if want := (diewith.Run{Name: "actor", Scope: "sdk", PID: server.Process.Pid}); process.Run() != want {
		t.Errorf("the run is %+v", process.Run())
	}
	h.Check(h.Shutdown(t.Context()))
	h.Check(process.Wait())
	h.want(true, worker)
	h.want(false, other)
	if err := server.Wait(); exitCode(err) != 5 {
		t.Errorf("its starter got the status %v", err)
	}
}

func TestAdopterLeavesAStrangerWhoseMarkerHasAnEmptyID(t *testing.T) {
	h := newHost(t)
	server := h.plain("say ready hold", "mcp-server")
	h.expect("ready")
	cmd := h.Command(testbed.Act("say ready line")...)
	cmd.Env = append(cmd.Env, "DIEWITH_RUNS=abc,")
	stranger := h.StartCommand(cmd)
	stranger.Expect("ready")
	var group diewith.Group
	_, err := group.Adopt(h.child("mcp-server"), diewith.Options{})
	h.Check(err)
	h.Check(group.Shutdown(t.Context()))
	stranger.Send("")
	if got := stranger.Finish(); got.Code != 0 || server.Wait() == nil {
		t.Errorf("the stranger ended with %+v, and the server with %v", got, server.ProcessState)
	}
}

func TestAdoptedTreeEndsWhenItsRootExits(t *testing.T) {
	h := newHost(t)
	server := h.plain("spawn [ say ready hold ] hold", "mcp-server")
	worker := h.Pin(h.expect("ready"))
	process, err := h.Adopt(h.child("mcp-server"), diewith.Options{})
	h.Check(err)
	h.Check(server.Process.Kill())
	h.Check(process.Wait())
	h.want(true, worker)
}

func TestAdoptedTreeDiesWithItsHost(t *testing.T) {
	b := testbed.New(t)
	p := b.Start(role("adopter", testbed.Act("detach [ "+stubborn+" ] hold")...)...)
	worker := b.Pin(p.Expect("ready").PID)
	p.Send("")
	p.Expect("hosting")
	b.Pin(p.PID).SignalGroup(syscall.SIGKILL)
	p.Finish()
	if !worker.Gone() {
		t.Errorf("the worker lives%s", p)
	}
}

func TestAdoptRefusesWhatItCannotOwn(t *testing.T) {
	h := newHost(t)
	server := h.plain(obedient, "mcp-server")
	h.expect("ready")
	exited := h.child("mcp-server")
	_, _ = server.Process.Kill(), server.Wait()
	siblings, err := diewith.Children(os.Getppid(), nil)
	h.Check(err)
	self := siblings[slices.IndexFunc(siblings, func(child diewith.Child) bool { return child.PID == os.Getpid() })]
	for name, child := range map[string]diewith.Child{"exited": exited, "made up": {PID: exited.PID}, "the host": self} {
		if _, err := h.Adopt(child, diewith.Options{}); err == nil {
			t.Errorf("adopted one that is %s", name)
		}
	}
}
