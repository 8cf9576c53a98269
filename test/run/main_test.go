package run

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/diewith/diewith/test/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

var (
	wrap  = testbed.Wrap
	act   = testbed.Act
	shell = testbed.Shell
)

// newBed also makes the test parallel.
func newBed(t *testing.T) *testbed.Bed {
	t.Helper()
	t.Parallel()
	return testbed.New(t)
}

// wantExit checks the status, and that stderr has each of the phrases.
func wantExit(t *testing.T, result testbed.Result, code int, phrases ...string) {
	t.Helper()
	if result.Code != code {
		t.Errorf("exit status %d (signal %d), want %d; stderr:\n%s", result.Code, result.Signal, code, result.Stderr)
	}
	wantPhrases(t, result.Stderr, phrases...)
}

func wantPhrases(t *testing.T, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("%q is missing from:\n%s", phrase, text)
		}
	}
}

// wantSilentExit checks the status, and that stderr is empty.
func wantSilentExit(t *testing.T, result testbed.Result, code int) {
	t.Helper()
	wantExit(t, result, code)
	if result.Stderr != "" {
		t.Errorf("stderr is not empty:\n%s", result.Stderr)
	}
}

func wantCount(t *testing.T, p *testbed.Process, word string, count int) {
	t.Helper()
	if got := p.Count(word); got != count {
		t.Errorf("%q was reported %d times, want %d%s", word, got, count, p)
	}
}

func wantNoRecords(t *testing.T, b *testbed.Bed) {
	t.Helper()
	if records := b.Records(); len(records) > 0 {
		t.Errorf("records are left: %v", records)
	}
}

// recordHasCommand reports whether the one run in the ledger has been spawned.
func recordHasCommand(b *testbed.Bed) bool {
	for _, path := range b.Records() {
		if record, _ := os.ReadFile(path); strings.Contains(string(record), `"command"`) {
			return true
		}
	}
	return false
}

// wantRunning proves that no stop has begun, by a round trip through both of
// diewith's processes to a command that plays alive. Anything that could have
// begun one has been handled by the time the answer comes.
func wantRunning(t *testing.T, p *testbed.Process, front testbed.Pinned) {
	t.Helper()
	for range 2 {
		front.Signal(syscall.SIGUSR1)
		p.Expect("got-USR1")
	}
	wantCount(t, p, "asked", 0)
}

// alive is the script of a command for wantRunning.
const alive = "report USR1 on TERM [ say asked exit 0 ] say ready hold"
