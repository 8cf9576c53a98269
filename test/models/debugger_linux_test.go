package models

import (
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/diewith/diewith/test/testbed"
)

// backstop is longer than diewith goes without checking on its launcher. That
// nothing happens meanwhile is no event, so the tests wait it out.
const backstop = 2500 * time.Millisecond

func debugger(t *testing.T, pid string) []string {
	t.Helper()
	testbed.RequireRoot(t) // Yama lets others attach only to their descendants
	return []string{testbed.RequireTool(t, "strace"), "-o", "/dev/null", "-p", pid}
}

func awaitAttached(b *testbed.Bed, pid int) {
	b.Eventually("the debugger attaches", func() bool {
		status, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/status")
		b.Check(err)
		return !strings.Contains(string(status), "TracerPid:\t0\n")
	})
}

func TestDebuggerOnDiewithIsNotTheLaunchersDeath(t *testing.T) {
	b := newBed(t)
	p := b.Start(act("launch hold", wrap("", act("on TERM [ say asked exit 0 ] say ready hold")...)...)...)
	front := p.Expect("launched").PID
	p.Expect("ready")
	b.Start(debugger(t, strconv.Itoa(front))...)
	awaitAttached(b, front)
	if p.GoneWithin(backstop) || p.Count("asked") > 0 {
		t.Fatalf("the run was ended%s", p)
	}
	p.Signal(syscall.SIGKILL)
	p.Expect("asked")
	p.Finish()
}

func TestDebuggerIsNotTheParentsDeathForWithParent(t *testing.T) {
	b := newBed(t)
	p := b.Start(act("launch hold", testbed.Variant("withparent", "test/models/withparent"))...)
	child := pin(t, b, p.Expect("ready"))
	b.Start(debugger(t, strconv.Itoa(child.PID))...)
	awaitAttached(b, child.PID)
	if p.GoneWithin(backstop) || p.Count("orphaned") > 0 {
		t.Fatalf("the context was cancelled%s", p)
	}
	p.Signal(syscall.SIGKILL)
	p.Expect("orphaned")
}

func TestStrangerThatAMemberDebugsIsLeftAlone(t *testing.T) {
	testbed.KernelLimit(t, "nothing tells a debugger's target from its child", testbed.OpenBSD)
	b := newBed(t)
	p := b.Start(wrap("", shell(`echo ready >&3; read pid; exec "$@" $pid`, debugger(t, "")[:4]...)...)...)
	p.Expect("ready")
	stranger := b.Start(act("report TERM report USR1 say ready hold")...)
	stranger.Expect("ready")
	p.Send(strconv.Itoa(stranger.PID))
	awaitAttached(b, stranger.PID)
	p.Signal(syscall.SIGTERM)
	p.Finish()
	stranger.Signal(syscall.SIGUSR1)
	stranger.Expect("got-USR1")
	stranger.WantReports("got-USR1")
}
