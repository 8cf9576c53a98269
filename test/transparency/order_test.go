package transparency

import (
	"strings"
	"syscall"
	"testing"

	"github.com/diewith/diewith/test/testbed"
)

// A grace period of an hour makes a test fail if diewith waits where it need not.

// saving is a parent that needs a moment after SIGTERM, and its child.
const saving = "on TERM [ sleep 200ms say saved exit 0 ] spawn [ " + obedient + " ] hold"

func TestParentFinishesBeforeItsChildIsSignalled(t *testing.T) {
	forEach(t, map[string]func(launcher, front testbed.Pinned){
		"SIGTERM":         func(_, front testbed.Pinned) { front.Signal(syscall.SIGTERM) },
		"launcher killed": func(launcher, _ testbed.Pinned) { launcher.Signal(syscall.SIGKILL) },
		"diewith killed":  func(_, front testbed.Pinned) { front.Signal(syscall.SIGKILL) },
	}, func(_ *testing.T, b *testbed.Bed, end func(launcher, front testbed.Pinned)) {
		p := b.Start(act("launch wait", wrap("--grace 1h", act(saving)...)...)...)
		p.Expect("ready")
		end(b.Pin(p.PID), b.Pin(p.Expect("launched").PID))
		p.Finish()
		p.WantReports("saved", "asked")
	})
}

func TestParentGoesFirstAnywhereInTheTree(t *testing.T) {
	forEach(t, map[string][]string{
		"named order":           wrap("--grace 1h --order parents-first", act(saving)...),
		"below a plain shell":   wrap("--grace 1h", shell(`"$@"; exit`, act(saving)...)...),
		"below a handler":       wrap("--grace 1h", act("on TERM [ exit 0 ] spawn [ "+saving+" ] hold")...),
		"in another session":    wrap("--grace 1h", act("detach [ "+saving+" ] hold")...),
		"child in another one":  wrap("--grace 1h", act(strings.Replace(saving, "spawn", "detach", 1))...),
		"without a time limit":  wrap("--grace none", act(saving)...),
		"under another diewith": wrap("--grace 1h", wrap("--grace 1h", act(saving)...)...),
	}, func(_ *testing.T, b *testbed.Bed, args []string) {
		p := b.Start(args...)
		p.Expect("ready")
		p.Signal(syscall.SIGTERM)
		p.Finish()
		p.WantReports("saved", "asked")
	})
}

func TestLeftoverParentGoesFirst(t *testing.T) {
	for _, sig := range []string{"TERM", "USR1"} {
		t.Run(sig, func(t *testing.T) {
			b := newBed(t)
			p := b.Start(wrap("--grace 1h --stop-signal "+sig, act("spawn [ "+strings.ReplaceAll(saving, "TERM", sig)+" ] line exit 4")...)...)
			p.Expect("ready")
			p.Send("")
			b.WantExit(p.Finish(), 4)
			p.WantReports("saved", "asked")
		})
	}
}

func TestChildOfAParentThatForwardsGetsOneSIGTERM(t *testing.T) {
	testbed.DirectAndWrapped(t, "--grace 1h", func(_ *testing.T, b *testbed.Bed, wrapper testbed.Wrapper) {
		// The pause keeps the kernel from merging two signals into one.
		const forwarder = `trap 'sleep 0.1; kill $!; wait $!; exit $?' TERM; "$@" & echo ready >&3; wait`
		p := b.Start(wrapper(shell(forwarder, act("report TERM on TERM [ sleep 400ms say cleaned exit 4 ] say ready hold")...)...)...)
		p.ExpectN("ready", 2)
		p.Signal(syscall.SIGTERM)
		b.WantSilentExit(p.Finish(), 4)
		p.WantReports("got-TERM", "cleaned")
	})
}

func TestNothingIsWaitedForBelowAParentWithNoHandler(t *testing.T) {
	forEach(t, map[string]string{
		"dies":                   `"$@"; exit`,
		"ignores":                `trap '' TERM; "$@"; exit`,
		"handles another signal": `trap : USR1; trap '' TERM; "$@"; exit`,
	}, func(_ *testing.T, b *testbed.Bed, script string) {
		p := b.Start(wrap("--grace 1h", shell(script, shell(script, act(obedient)...)...)...)...)
		p.Expect("ready")
		p.Signal(syscall.SIGTERM)
		p.Finish()
		p.WantReports("asked")
	})
}

func TestOrderAllWaitsForNoParent(t *testing.T) {
	b := newBed(t)
	p := b.Start(wrap("--order all --grace 1h", act("ignore TERM spawn [ "+obedient+" ] wait exit 4")...)...)
	p.Expect("ready")
	p.Signal(syscall.SIGTERM)
	b.WantSilentExit(p.Finish(), 4)
}

func TestSIGKILLAfterSIGTERMEndsTheTreeAtOnce(t *testing.T) {
	forEach(t, map[string]func(testbed.Pinned, syscall.Signal){
		"to diewith":   testbed.Pinned.Signal,
		"to its group": testbed.Pinned.SignalGroup,
	}, func(_ *testing.T, b *testbed.Bed, send func(testbed.Pinned, syscall.Signal)) {
		p := b.Start(wrap("--grace 1h", act(stubborn)...)...)
		front := b.Pin(p.PID)
		p.Expect("ready")
		send(front, syscall.SIGTERM)
		p.Expect("got-TERM")
		send(front, syscall.SIGKILL)
		p.Finish()
	})
}

func TestSIGKILLAfterSIGTERMStillAsksThoseNotYetAsked(t *testing.T) {
	b := newBed(t)
	p := b.Start(wrap("--grace 1h", act("report TERM spawn [ on TERM [ sleep 200ms say saved exit 0 ] say ready hold ] hold")...)...)
	p.Expect("ready")
	p.Signal(syscall.SIGTERM)
	p.Expect("got-TERM")
	p.Signal(syscall.SIGKILL)
	p.Finish()
	p.WantReports("got-TERM", "saved")
}

func TestLaunchersDeathAfterSIGTERMCutsNothingShort(t *testing.T) {
	b := newBed(t)
	p := b.Start(act("launch wait", wrap("--grace 1h", act("report TERM on TERM [ sleep 500ms say saved exit 0 ] say ready hold")...)...)...)
	p.Expect("ready")
	b.Pin(p.Expect("launched").PID).Signal(syscall.SIGTERM)
	p.Expect("got-TERM")
	p.Signal(syscall.SIGKILL)
	p.Finish()
	p.WantReports("got-TERM", "saved")
}

func TestNestedRunsDoNotMultiplySIGTERM(t *testing.T) {
	b := newBed(t)
	args := act("report TERM on TERM [ sleep 500ms exit 0 ] say ready hold")
	for range 10 {
		args = wrap("--grace 1h", args...)
	}
	for range 3 { // the kernel often merges several signals into one
		p := b.Start(act("launch wait", args...)...)
		p.Expect("ready")
		p.Signal(syscall.SIGKILL)
		p.Finish()
		if count := p.Count("got-TERM"); count < 1 || count > 2 {
			t.Fatalf("the command got %d SIGTERMs, want one or two", count)
		}
	}
}

func TestOuterRunHurriesANestedOneWithALongerGracePeriod(t *testing.T) {
	testbed.OnlyLinux(t)
	b := newBed(t)
	p := b.Start(wrap("--grace none", wrap("--grace 1h", shell(`trap 'echo trapped >&3; exit 4' TERM; "$@"; exit 1`, act(obedient)...)...)...)...)
	p.Expect("ready")
	p.Signal(syscall.SIGTERM)
	b.WantSilentExit(p.Finish(), 4)
	p.WantReports("asked", "trapped")
}
