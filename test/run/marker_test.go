package run

import (
	"syscall"
	"testing"

	"github.com/diewith/diewith/internal/end/tree"
	"github.com/diewith/diewith/internal/sys/proc"
	"github.com/diewith/diewith/test/testbed"
)

func TestOrphanInAnotherSessionIsFoundInsideNestedRuns(t *testing.T) {
	b := newBed(t)
	p := b.Start(wrap(longGrace, shell(`"$@"; read line`, wrap("--spare-detached", act("detach [ spawn [ say ready hold ] ] wait line")...)...)...)...)
	daemon := b.Pin(p.Expect("ready").PID)
	p.Send("")
	b.Eventually("the inner run has left it", func() bool { return len(b.Records()) == 1 })
	if daemon.Gone() {
		t.Fatal("the inner run did not spare it")
	}
	p.Signal(syscall.SIGTERM)
	wantExit(t, p.Finish(), 143)
}

func TestMarkerDoesNotCountForAnotherUserOrAnOlderProcess(t *testing.T) {
	testbed.RequireRoot(t)
	b := newBed(t)
	// Each stranger is handed the marker, as a tmux server would do.
	older := b.Start(shell(`read marker; export "$marker"; exec "$@"`, act(alive)...)...)
	born := b.Pin(older.PID).Birth
	b.Eventually("the clock ticks", func() bool { return proc.Now().Age(proc.Identity{Birth: born}) > 0 })
	p := b.Start(wrap("--grace 0", act("say ready hold")...)...)
	environment, err := proc.Environ(p.Expect("ready").PID)
	b.Check(err)
	marker := tree.MarkerVariable + "=" + tree.RunsIn(environment)[0]
	older.Send(marker)
	older.Expect("ready")
	other := testbed.New(t).AsOrdinaryUser()
	other.Env = append(other.Env, marker)
	foreign := other.Start(act(alive)...)
	foreign.Expect("ready")

	p.Signal(syscall.SIGTERM)
	if result := p.Finish(); testbed.Portable {
		wantPhrases(t, result.Stderr, "may be strangers")
	}
	wantRunning(t, older, b.Pin(older.PID))
	wantRunning(t, foreign, b.Pin(foreign.PID))
}
