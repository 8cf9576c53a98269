package ending

import (
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/diewith/diewith/internal/format/ledger"
	"github.com/diewith/diewith/test/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

var (
	wrap  = testbed.Wrap
	act   = testbed.Act
	shell = testbed.Shell
	itoa  = strconv.Itoa
)

// bed adds this package's verbs to a testbed.Bed.
type bed struct {
	*testbed.Bed
	t *testing.T
}

// isolated runs a test where no other test's process can be seen, or signalled.
func isolated(t *testing.T, test func(b bed)) {
	t.Helper()
	t.Parallel()
	testbed.KernelLimit(t, "it tells only root who is at the other end of a socket", testbed.OpenBSD)
	if testbed.InOwnNamespace(t) {
		test(bed{testbed.New(t), t})
	}
}

func (b bed) diewith(args ...string) testbed.Result {
	b.t.Helper()
	return b.Run(append([]string{testbed.Diewith()}, args...)...)
}

// want checks the status, and that the output has each of the phrases.
func (b bed) want(result testbed.Result, code int, phrases ...string) {
	b.t.Helper()
	b.WantExit(result, code)
	for _, phrase := range phrases {
		if !strings.Contains(result.Stdout+result.Stderr, phrase) {
			b.t.Errorf("%q is missing from:\n%s%s", phrase, result.Stdout, result.Stderr)
		}
	}
}

func (b bed) pin(p *testbed.Process, word string) testbed.Pinned {
	b.t.Helper()
	return b.Pin(p.Expect(word).PID)
}

func (b bed) wantAlive(processes ...testbed.Pinned) {
	b.t.Helper()
	for _, process := range processes {
		if process.Gone() {
			b.t.Errorf("%s (%d) was ended", process.Name, process.PID)
		}
	}
}

func (b bed) wantGone(processes ...testbed.Pinned) {
	b.t.Helper()
	for _, process := range processes {
		if !process.Gone() {
			b.t.Errorf("%s (%d) is still running", process.Name, process.PID)
		}
	}
}

// record returns the one record in the ledger, once it names the command.
func (b bed) record() (record ledger.Entry) {
	b.t.Helper()
	b.Eventually("the record is complete", func() bool {
		entries, _, _ := ledger.Read([]string{b.Ledger})
		if len(entries) == 1 {
			record = entries[0]
		}
		return record.Spawn.Command.PID != 0
	})
	return record
}

// serving waits for one client on a Unix socket.
const serving = "listen socket say listening accept say serving hold"

// use has a process outside the run connect to the one that plays serving, which it returns.
func (b bed) use(p *testbed.Process) testbed.Pinned {
	b.t.Helper()
	p.Expect("listening")
	b.Start(act("connect socket hold")...)
	return b.pin(p, "serving")
}

// windowed is the start of the script of a process with a window on startDisplay's display.
const windowed = "connect ./wayland-0 "

func (b bed) startDisplay() {
	b.Start(act("listen ./wayland-0 say listening times 8 [ accept ] hold")...).Expect("listening")
}

// asAgent gives a command line the first argument by which an agent is known.
func asAgent(b bed, command []string) []string {
	b.t.Helper()
	link := b.Dir + "/claude"
	b.Check(os.Symlink(command[0], link))
	return append([]string{link}, command[1:]...)
}
