package run

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/diewith/diewith/test/testbed"
)

// longGrace makes a test hang, and so fail, if diewith waits out the grace period.
const longGrace = "--grace 10m"

// allAtOnce is for a tree whose parents handle SIGTERM and then wait for their children.
const allAtOnce = longGrace + " --order all"

func TestTreeEndsWhenLauncherExitsNormally(t *testing.T) {
	p := newBed(t).Start(act("launch line exit 0", wrap(longGrace, shell("sleep 99 & echo ready >&3; wait")...)...)...)
	p.Expect("ready")
	p.Send("")
	result := p.Finish()
	wantExit(t, result, 0, fmt.Sprintf("the launcher (%d) is gone; ended ", p.PID))
	if lines := strings.Count(result.Stderr, "\n"); lines != 1 {
		t.Errorf("stderr has %d lines, want 1:\n%s", lines, result.Stderr)
	}
}

func TestTreeEndsWhenDiewithsGroupIsKilled(t *testing.T) {
	b := newBed(t)
	p := b.Start(wrap(allAtOnce, act("report TERM detach [ on TERM [ say cleaned exit 0 ] say ready hold ] wait")...)...)
	p.Expect("ready")
	b.Pin(p.PID).SignalGroup(syscall.SIGKILL)
	wantPhrases(t, p.Finish().Stderr, "was killed")
	wantCount(t, p, "cleaned", 1)
	wantNoRecords(t, b)
}

func TestFrontTakesOverFromKilledKeeper(t *testing.T) {
	b := newBed(t)
	p := b.Start(wrap(longGrace, act("on TERM [ exit 7 ] detach [ on TERM [ say cleaned exit 0 ] say ready hold ] hold")...)...)
	p.Expect("ready")
	b.Eventually("the command is on record", func() bool { return recordHasCommand(b) })
	b.Pin(p.PID).Keeper().Signal(syscall.SIGKILL)
	code := 7
	if testbed.Portable {
		code = 137 // without a subreaper the command's status goes to init
	}
	wantExit(t, p.Finish(), code, "keeper", "was killed")
	wantCount(t, p, "cleaned", 1)
	wantNoRecords(t, b)
}

func TestTakeoverInMidStopKeepsTheCause(t *testing.T) {
	b := newBed(t)
	// The command's exit begins the stop, which a takeover alone would not say.
	p := b.Start(wrap("--grace 1h -v", act("spawn [ report TERM say ready hold ] line")...)...)
	front, child := b.Pin(p.PID), b.Pin(p.Expect("ready").PID)
	keeper := front.Keeper()
	p.Send("")
	p.Expect("got-TERM")
	// The keeper logs a signal only after it has told the front of the stop.
	front.Signal(syscall.SIGWINCH)
	p.ExpectStderr("received SIGWINCH")
	keeper.Signal(syscall.SIGKILL)
	p.Expect("got-TERM") // the front asks again
	child.Signal(syscall.SIGKILL)
	wantExit(t, p.Finish(), 0, "exited; ended 1 process")
	wantNoRecords(t, b)
}

func TestStoppedKeeperIsContinued(t *testing.T) {
	b := newBed(t)
	p := b.Start(wrap("", act("say ready line exit 3")...)...)
	b.Pin(p.Expect("ready").PPID).Signal(syscall.SIGSTOP)
	p.Send("")
	wantSilentExit(t, p.Finish(), 3)
}

func TestTreeEndsWhileFrontIsStopped(t *testing.T) {
	b := newBed(t)
	p := b.Start(act("launch-detached hold", wrap(longGrace, act("say ready hold")...)...)...)
	front := b.Pin(p.Expect("launched").PID)
	p.Expect("ready")
	front.Signal(syscall.SIGSTOP)
	front.AwaitStopped(true)
	p.Signal(syscall.SIGKILL)
	wantPhrases(t, p.Finish().Stderr, "launcher")
}

func TestDetachedChildEndsWhenCommandKillsItself(t *testing.T) {
	p := newBed(t).Start(wrap(longGrace, act("detach [ say ready hold ] line raise KILL hold")...)...)
	p.Expect("ready")
	p.Send("")
	wantExit(t, p.Finish(), 137, "exited; ended 1 process")
}

func TestSigtermEndsShellAndChildAtOnce(t *testing.T) {
	p := newBed(t).Start(wrap(longGrace, shell(`"$@"; :`, act("say ready hold")...)...)...)
	p.Expect("ready")
	p.Signal(syscall.SIGTERM)
	wantSilentExit(t, p.Finish(), 143)
}

func TestStoppedDescendantIsContinuedToActOnSigterm(t *testing.T) {
	b := newBed(t)
	p := b.Start(wrap(longGrace, act("detach [ on TERM [ say cleaned exit 0 ] say ready hold ] hold")...)...)
	worker := b.Pin(p.Expect("ready").PID)
	worker.Signal(syscall.SIGSTOP)
	worker.AwaitStopped(true)
	p.Signal(syscall.SIGTERM)
	wantSilentExit(t, p.Finish(), 143)
	wantCount(t, p, "cleaned", 1)
}

func TestCleanUpWorkIsLeftAloneWhileItsParentLives(t *testing.T) {
	script := `trap '"$@" && exit 5' TERM; echo ready >&3; while :; do sleep 1 & wait; done`
	p := newBed(t).Start(wrap(longGrace, shell(script, act("sleep 300ms say cleaned")...)...)...)
	p.Expect("ready")
	p.Signal(syscall.SIGTERM)
	wantExit(t, p.Finish(), 5)
	wantCount(t, p, "cleaned", 1)
}

func TestCleanUpWorkGetsSigtermOnceOrphaned(t *testing.T) {
	// The parent that dies is not diewith's child, so no SIGCHLD announces it.
	script := "ignore TERM spawn [ on TERM [ spawn [ on TERM [ say asked exit 0 ] say working hold ] line exit 0 ] say ready hold ] hold"
	b := newBed(t)
	p := b.Start(wrap(allAtOnce, act(script)...)...)
	command := b.Pin(p.Expect("ready").PPID)
	p.Signal(syscall.SIGTERM)
	p.Expect("working")
	wantCount(t, p, "asked", 0)
	p.Send("")
	p.Expect("asked")
	command.Signal(syscall.SIGKILL)
	wantExit(t, p.Finish(), 137)
}

func TestCommandGetsSigintAndTheRestGetSigterm(t *testing.T) {
	script := "report TERM on INT [ say interrupted wait exit 4 ] spawn [ report INT on TERM [ say asked line exit 0 ] say ready hold ] hold"
	p := newBed(t).Start(wrap(allAtOnce, act(script)...)...)
	p.Expect("ready")
	p.Signal(syscall.SIGINT)
	p.Expect("interrupted")
	p.Expect("asked")
	p.Send("")
	wantSilentExit(t, p.Finish(), 4)
	wantCount(t, p, "got-TERM", 0)
	wantCount(t, p, "got-INT", 0)
}

func TestStopSignalReplacesSigterm(t *testing.T) {
	for _, spelling := range []string{"USR1", "sigusr1", fmt.Sprint(int(syscall.SIGUSR1))} {
		t.Run(spelling, func(t *testing.T) {
			const member = "report TERM on USR1 [ say asked exit 0 ] say ready"
			command := act(member + " spawn [ " + member + " hold ] hold")
			p := newBed(t).Start(act("launch hold", wrap(longGrace+" --stop-signal "+spelling, command...)...)...)
			p.ExpectN("ready", 2)
			p.Signal(syscall.SIGKILL)
			p.Finish()
			wantCount(t, p, "asked", 2)
			wantCount(t, p, "got-TERM", 0)
		})
	}
}

func TestGraceZeroKillsAtOnce(t *testing.T) {
	p := newBed(t).Start(wrap("--grace 0", act("ignore TERM say ready hold")...)...)
	p.Expect("ready")
	p.Signal(syscall.SIGTERM)
	wantExit(t, p.Finish(), 137, "SIGKILL")
}

func TestNestedRunCannotExtendTheOuterDeadline(t *testing.T) {
	b := newBed(t)
	p := b.Start(wrap("--grace 200ms", wrap("--grace none", act("ignore TERM detach [ ignore TERM say ready hold ] hold")...)...)...)
	p.Expect("ready")
	p.Signal(syscall.SIGTERM)
	wantExit(t, p.Finish(), 137)
	wantNoRecords(t, b)
}

func TestChildrenOfAWideLevelStillGetSigterm(t *testing.T) {
	// A stop puts off looking below so many, and must not do so for too long.
	script := "times 70 [ spawn [ ignore TERM say ready hold ] ] spawn [ ignore TERM spawn [ on TERM [ say asked exit 0 ] say ready hold ] hold ] hold"
	b := newBed(t)
	p := b.Start(wrap(allAtOnce, act(script)...)...)
	p.ExpectN("ready", 71)
	p.Signal(syscall.SIGTERM)
	p.Expect("asked")
}
