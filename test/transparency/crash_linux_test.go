package transparency

import (
	"syscall"
	"testing"

	"github.com/diewith/diewith/test/testbed"
)

// startSettled starts a command that reports SIGUSR2, and returns its diewith
// once that has finished starting.
func startSettled(b *testbed.Bed, args ...string) (p *testbed.Process, ready testbed.Report, front testbed.Pinned) {
	p = b.Start(act("launch hold", args...)...)
	ready, front = p.Expect("ready"), b.Pin(p.Expect("launched").PID)
	roundTrip(p, front)
	return p, ready, front
}

func TestKernelEndsTheCommandsGroupWhenBothProcessesAreKilled(t *testing.T) {
	testbed.OnlyNative(t)
	const tree = "report USR2 ignore TERM spawn [ " + stubborn + " ] hold"
	forEach(t, map[string][]string{
		"plain":               wrap("", act(tree)...),
		"no descriptors kept": wrap("", shell(`exec "$@" <&- >&- 2>&-`, act(tree)...)...),
		"session leader":      act("setsid exec", wrap("", act(tree)...)...),
	}, func(t *testing.T, b *testbed.Bed, args []string) {
		p, child, front := startSettled(b.AsOrdinaryUser(), args...)
		doomed := []testbed.Pinned{b.Pin(child.PID), b.Pin(child.PPID)}
		front.KillBoth()
		for _, process := range doomed {
			process.AwaitGone()
		}
		if p.Exited() {
			t.Error("the launcher was ended too")
		}
	})
}

func TestKernelDoesNotEndWhatIsSpared(t *testing.T) {
	forEach(t, map[string]struct{ flags, verb string }{
		"in the command's group": {"--spare kept", "spawn"},
		"detached":               {"--spare-detached", "detach"},
	}, func(_ *testing.T, b *testbed.Bed, c struct{ flags, verb string }) {
		p, ready, front := startSettled(b, wrap(c.flags, act("report USR2 "+c.verb+" [ on USR1 [ say kept ] say ready hold ] hold")...)...)
		spared := b.Pin(ready.PID)
		front.KillBoth()
		spared.Signal(syscall.SIGUSR1)
		p.Expect("kept")
	})
}

func TestKernelDoesNotEndAGroupSharedWithTheLauncher(t *testing.T) {
	b := newBed(t)
	// A script on a terminal keeps what it starts in its own group.
	s := b.StartOnTerminal(b.Command(act("on USR1 [ say alive ] launch hold", wrap("", act(answering)...)...)...))
	front := b.Pin(s.Expect("launched").PID)
	s.Expect("ready")
	roundTrip(s.Process, front)
	front.KillBoth()
	s.Signal(syscall.SIGUSR1)
	s.Expect("alive")
}

func TestKernelEndsNothingWhileOneProcessLives(t *testing.T) {
	forEach(t, map[string]func(testbed.Pinned) testbed.Pinned{
		"front killed":  func(front testbed.Pinned) testbed.Pinned { return front },
		"keeper killed": testbed.Pinned.Keeper,
	}, func(_ *testing.T, b *testbed.Bed, victim func(testbed.Pinned) testbed.Pinned) {
		p, _, front := startSettled(b, wrap("--grace 1h", act("report USR2 spawn [ on TERM [ sleep 200ms say saved exit 0 ] say ready hold ] hold")...)...)
		victim(front).Signal(syscall.SIGKILL)
		p.Expect("saved")
	})
}
