package transparency

import (
	"strings"
	"syscall"
	"testing"

	"github.com/diewith/diewith/test/testbed"
)

// Waiting for a parent or a reader must never cost a process its SIGTERM.

func TestSIGINTUnderWaitAllStillGivesOrphansSIGTERM(t *testing.T) {
	b := newBed(t)
	p := b.Start(wrap("--wait-all --grace 1h -v", act("spawn [ ignore INT "+obedient+" ]")...)...)
	p.Expect("ready")
	p.ExpectStderr("exited with status")
	p.Signal(syscall.SIGINT)
	p.Finish()
	p.WantReports("asked")
}

func TestThreadsAreNotTakenForProcessesWithoutProc(t *testing.T) {
	testbed.OnlyNative(t)
	testbed.RequireRoot(t)
	b := newBed(t)
	hide := []string{testbed.RequireTool(t, "unshare"), "--mount", "sh", "-c", `mount -t tmpfs none /proc && exec "$@"`, "sh"}
	p := b.Start(append(hide, wrap("-v --grace 1h --order all", act(stubborn)...)...)...)
	command := b.Pin(p.Expect("ready").PID)
	p.Signal(syscall.SIGTERM)
	p.Expect("got-TERM")
	command.Signal(syscall.SIGKILL)
	b.WantExit(p.Finish(), 137, "ended 1 process:")
	p.WantReports("got-TERM")
}

// startInLaunchersGroup starts a run on a terminal, below a launcher that survives sig.
func startInLaunchersGroup(t *testing.T, b *testbed.Bed, sig, flags string, command []string) (*testbed.Process, testbed.Pinned) {
	master, slave := b.OpenTerminal()
	defer slave.Close()
	t.Cleanup(func() { _ = master.Close() })
	cmd := b.Command(act("ignore "+sig+" launch wait", wrap(flags, command...)...)...)
	cmd.Stdout, cmd.SysProcAttr.Setctty, cmd.SysProcAttr.Ctty = slave, true, 1
	p := b.StartCommand(cmd)
	p.Expect("ready")
	return p, b.Pin(p.Expect("launched").PID)
}

func TestQuickSignalsFromTheTreeToItsGroupBeginNoStop(t *testing.T) {
	testbed.OnlyNative(t)
	b := newBed(t)
	const program = `import os, signal, time
signal.signal(signal.SIGTERM, signal.SIG_IGN)
for gap in range(300):
    os.kill(0, signal.SIGTERM)
    until = time.perf_counter() + gap % 60 / 1e6
    while time.perf_counter() < until: pass`
	p, front := startInLaunchersGroup(t, b, "TERM", "-v --grace 1h", shell(`trap "" TERM; echo ready >&3; read line; "$@"; exec `+testbed.Actor()+` 'ignore TERM report USR2 say done hold'`, testbed.Python(t, program)...))
	p.Send("")
	p.Expect("done")
	roundTrip(p, front)
	if log := p.ExpectStderr("received SIGUSR2"); strings.Contains(log, "stopping") {
		t.Errorf("a stop has begun:\n%s", log)
	}
}

func TestGroupSIGTERMArrivesOnceInAPIDNamespace(t *testing.T) {
	testbed.OnlyNative(t)
	testbed.RequireRoot(t)
	b := newBed(t)
	p, front := startInLaunchersGroup(t, b, "TERM", "--contain pidns --grace 1h", act("report USR2 "+stubborn))
	roundTrip(p, front)
	front.Signal(syscall.SIGSTOP) // so that the two could not merge
	front.AwaitStopped(true)
	b.Check(syscall.Kill(-p.PID, syscall.SIGTERM))
	p.Expect("got-TERM")
	front.Signal(syscall.SIGCONT)
	roundTrip(p, front)
	if p.Count("got-TERM") != 1 {
		t.Errorf("SIGTERM came twice%s", p)
	}
}
