package transparency

import (
	"fmt"
	"os"
	"slices"
	"syscall"
	"testing"

	"github.com/diewith/diewith/test/testbed"
)

// start starts a program, as the PID 1 of a new namespace or as an ordinary process.
func start(t *testing.T, b *testbed.Bed, asPID1 bool, args ...string) *testbed.Process {
	t.Helper()
	if asPID1 {
		return b.StartCommand(b.PID1Command(t, args...))
	}
	return b.Start(args...)
}

func TestPID1StillSignalsOnlyTheCommandFirst(t *testing.T) {
	b := newBed(t)
	// Parents-first would not wait for a command that ignores the signal.
	p := b.StartCommand(b.PID1Command(t, wrap("", shell(`trap '' TERM; "$@" & read line; sleep 0.2; echo leaving >&3; exit 4`, act(obedient)...)...)...))
	p.Expect("ready")
	p.Signal(syscall.SIGTERM)
	p.Send("")
	b.WantSilentExit(p.Finish(), 4)
	p.WantReports("leaving", "asked")
}

func TestRewriteAppliesToTheDaemonThatTookTheCommandsPlace(t *testing.T) {
	forEach(t, map[string]bool{"ordinary": false, "as PID 1": true}, func(t *testing.T, b *testbed.Bed, asPID1 bool) {
		if !asPID1 {
			testbed.OnlyNative(t)
		}
		const daemon = "report TERM on QUIT [ sleep 200ms say drained exit 0 ] say ready hold"
		// The daemon starts once the command has been reaped.
		command := shell(`(while kill -0 $$ 2>/dev/null; do sleep 0.01; done; exec setsid "$@") &`, act(daemon)...)
		p := start(t, b, asPID1, wrap("--wait-all --rewrite TERM:QUIT", command...)...)
		p.Expect("ready")
		p.Signal(syscall.SIGTERM)
		b.WantSilentExit(p.Finish(), 0)
		p.WantReports("drained")
	})
}

func TestPID1KeepsStdinForOthersToWriteTo(t *testing.T) {
	testbed.DirectAndWrapped(t, "", func(t *testing.T, b *testbed.Bed, wrapper testbed.Wrapper) {
		p := b.StartCommand(b.PID1Command(t, wrapper(act("report USR2 say ready line exit 4")...)...))
		p.Expect("ready")
		roundTrip(p, b.Pin(p.PID))
		stdin, err := os.OpenFile(fmt.Sprintf("/proc/%d/fd/0", p.PID), os.O_WRONLY, 0)
		b.Check(err)
		defer stdin.Close()
		_, err = stdin.WriteString("save\n")
		b.Check(err)
		b.WantSilentExit(p.Finish(), 4)
	})
}

func podmanInit(b *testbed.Bed) string {
	path := b.Dir + "/podman-init"
	b.Check(os.Symlink(testbed.Diewith(), path))
	return path
}

func TestPodmanInitPausesForAPod(t *testing.T) {
	b := newBed(t)
	p := b.StartCommand(b.PID1Command(t, podmanInit(b), "-P"))
	// It closes what it inherited once its handlers are in place.
	if !p.GoneWithin(b.Patience) || p.Exited() {
		t.Fatalf("it did not pause%s", p)
	}
	p.Signal(syscall.SIGTERM)
	b.WantSilentExit(p.Finish(), 0)
}

func TestPodmanInitTakesCatatonitsArguments(t *testing.T) {
	forEach(t, map[string][]string{"as Podman runs it": {"--"}, "no dashes": nil, "group": {"-g", "--"}}, func(t *testing.T, b *testbed.Bed, flags []string) {
		p := b.StartCommand(b.PID1Command(t, slices.Concat([]string{podmanInit(b)}, flags, act("on TERM [ exit 4 ] say ready hold"))...))
		p.Expect("ready")
		p.Signal(syscall.SIGTERM)
		b.WantSilentExit(p.Finish(), 4)
	})
}
