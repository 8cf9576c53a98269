package transparency

import (
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/diewith/diewith/test/testbed"
)

// stopBoth starts a run, and stops both of diewith's processes.
func stopBoth(t *testing.T, b *testbed.Bed) (p *testbed.Process, command testbed.Pinned) {
	t.Helper()
	p = b.Start(act("launch wait", wrap("", act(answering)...)...)...)
	front := b.Pin(p.Expect("launched").PID)
	command = b.Pin(p.Expect("ready").PID)
	roundTrip(p, front)
	for _, process := range []testbed.Pinned{front, front.Keeper()} {
		killAtEnd(t, process)
		process.Signal(syscall.SIGSTOP)
		process.AwaitStopped(true)
	}
	return p, command
}

func TestSweepEndsAStoppedRunWhoseLauncherIsGone(t *testing.T) {
	b := newBed(t)
	p, command := stopBoth(t, b)
	p.Signal(syscall.SIGKILL)
	p.Wait()
	result := b.Run(testbed.Diewith(), "sweep")
	b.WantExit(result, 0)
	if !command.Gone() {
		t.Fatalf("the command is still running after: %s", result.Stdout)
	}
	p.Finish()
}

func TestSweepLeavesAStoppedRunWhoseLauncherLives(t *testing.T) {
	b := newBed(t)
	p, command := stopBoth(t, b)
	b.WantSilentExit(b.Run(testbed.Diewith(), "sweep"), 0)
	wantRunning(t, p, command)
}

func TestOnlyDiewithsOwnFilesAreRemovedFromTheLedger(t *testing.T) {
	forEach(t, map[string]string{"ps": "ps", "sweep": "sweep"}, func(t *testing.T, b *testbed.Bed, subcommand string) {
		const own = "ledger/5f0c2a9e41d7b368.draft"
		users := []string{"ledger/notes.draft", "ledger/.draft", "ledger/2024.draft", "ledger/my-notes-of-2024.draft", "ledger/notes.json"}
		b.Check(os.Mkdir(b.Ledger, 0o700))
		for _, name := range append(users, own) {
			b.Check(os.Chtimes(b.WriteFile(name, "text", 0o600), time.Time{}, time.Now().Add(-time.Hour)))
		}
		b.WantExit(b.Run(testbed.Diewith(), subcommand), 0)
		for _, name := range users {
			b.WantFile(name, "text")
		}
		if _, err := os.Stat(b.Dir + "/" + own); err == nil {
			t.Error("diewith's own stale draft was left")
		}
	})
}
