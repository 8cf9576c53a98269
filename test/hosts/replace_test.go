package hosts

import (
	"os"
	"slices"
	"syscall"
	"testing"

	"github.com/diewith/diewith/test/testbed"
)

const (
	replacing = "--replace --name web --grace 1h"
	server    = "say ready hold"
)

// PrefectHQ/fastmcp 3070
func TestReplaceWaitsForARunThatIsStillDraining(t *testing.T) {
	b := newBed(t)
	old := b.Start(wrap(replacing, act("on TERM [ say draining line exit 0 ] say ready hold")...)...)
	draining := b.Pin(old.Expect("ready").PID)
	old.Signal(syscall.SIGKILL)
	old.Expect("draining")
	successor := b.Start(wrap(replacing, act(server)...)...)
	b.Eventually("the successor is on record", func() bool { return len(b.Records()) == 2 })
	old.Send("")
	successor.Expect("ready")
	if !draining.Gone() || old.Count("draining") != 1 {
		t.Errorf("the earlier run was not left to finish%s", old)
	}
}

func TestReplaceStopsOnlyTheSameNameScopeAndDirectory(t *testing.T) {
	b := newBed(t)
	b.Check(os.Mkdir(b.Dir+"/other", 0o755))
	start := func(args ...string) testbed.Pinned { return b.Pin(b.Start(args...).Expect("ready").PID) }
	same := start(wrap("--name web", act(server)...)...)
	others := []testbed.Pinned{
		start(wrap("--name db", act(server)...)...), start(wrap("--name web --scope test", act(server)...)...),
		start(shell(`cd other; exec "$@"`, wrap("--name web", act(server)...)...)...),
	}
	// The inner one leaves the run that it is inside of.
	start(wrap(replacing, wrap(replacing, act(server)...)...)...)
	if !same.Gone() || slices.ContainsFunc(others, testbed.Pinned.Gone) {
		t.Error("the wrong runs were stopped")
	}
}

func TestOfSeveralReplacementsAtOnceOneRemains(t *testing.T) {
	b := newBed(t)
	var rivals []*testbed.Process
	for range 8 {
		rivals = append(rivals, b.Start(wrap(replacing, act("report USR1 "+server)...)...))
	}
	b.Eventually("all but one have ended", func() bool {
		rivals = slices.DeleteFunc(rivals, (*testbed.Process).Exited)
		return len(rivals) <= 1
	})
	if len(rivals) == 0 {
		t.Fatal("none remains")
	}
	rivals[0].Expect("ready")
	rivals[0].Signal(syscall.SIGUSR1)
	rivals[0].Expect("got-USR1")
}

func TestSignalEndsTheWaitForAnEarlierRun(t *testing.T) {
	b := newBed(t)
	old := b.Start(wrap(replacing, act("report TERM "+server)...)...)
	old.Expect("ready")
	successor := b.Start(wrap(replacing, act(server)...)...)
	old.Expect("got-TERM")
	successor.Signal(syscall.SIGTERM)
	b.WantExit(successor.Finish(), 143, "earlier run")
	if successor.Count("ready") != 0 || len(b.Records()) != 1 {
		t.Errorf("the command was started, or its record is left%s", successor)
	}
}

func TestReplaceWithoutALedgerStartsNothing(t *testing.T) {
	b := newBed(t)
	b.WriteFile("ledger", "", 0o600)
	b.WantExit(b.Run(wrap(replacing, shell("exit 4")...)...), 125, "--replace needs the ledger")
}

func TestReplaceEndsNothingForACommandThatCannotRun(t *testing.T) {
	b := newBed(t)
	b.WriteFile("text", "true\n", 0o644)
	b.WriteFile("stale", "#! /no/such/python -u\n", 0o755)
	b.WriteFile("crlf", "#!/bin/sh\r\ntrue\r\n", 0o755)
	b.WriteFile("bare", "exit 4\n", 0o755)
	old := b.Pin(b.Start(wrap(replacing, act(server)...)...).Expect("ready").PID)
	for command, status := range map[string]int{"no-such-command": 127, "./missing": 127, "./stale": 127, "./crlf": 127, "./text": 126, "/": 126} {
		want := b.Run(wrap("", command)...).Stderr
		b.WantExit(b.Run(wrap(replacing, command)...), status, want)
		if old.Gone() {
			t.Fatalf("the earlier run was ended for %s", command)
		}
	}
	b.WantExit(b.Run(wrap(replacing, "./bare")...), 4)
	if !old.Gone() {
		t.Error("a script with no #! line replaced nothing")
	}
}
