package ledger

import (
	"bytes"
	"encoding/json"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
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

const (
	obedient = "say ready hold"
	stubborn = "report TERM say ready hold"
)

// bed adds this package's verbs to a testbed.Bed.
type bed struct {
	*testbed.Bed
	t *testing.T
}

// newBed also makes the test parallel.
func newBed(t *testing.T) bed {
	t.Helper()
	t.Parallel()
	return bed{testbed.New(t), t}
}

// inNamespace runs a test where no other test's process can be seen. There, PIDs can be
// reused on cue, and a sweep suspects no stranger that hides its environment.
func inNamespace(t *testing.T, test func(b bed)) {
	t.Helper()
	t.Parallel()
	if testbed.InOwnNamespace(t) {
		test(bed{testbed.New(t), t})
	}
}

// run is a wrapped actor.
type run struct {
	*testbed.Process
	front, keeper testbed.Pinned
	// ready are the processes that reported "ready".
	ready  []testbed.Pinned
	record ledger.Entry
}

// startRun returns once each "say ready" of the script has been played, and the
// record is complete.
func (b bed) startRun(flags, script string, program ...string) run {
	b.t.Helper()
	p := b.Start(wrap(flags, act(script, program...)...)...)
	return b.awaitRun(p, p.PID, strings.Count(script+strings.Join(program, " "), "say ready"))
}

func (b bed) awaitRun(p *testbed.Process, front, ready int) run {
	b.t.Helper()
	r := run{Process: p}
	for _, report := range p.ExpectN("ready", ready) {
		r.ready = append(r.ready, b.Pin(report.PID))
	}
	b.Eventually("the record is complete", func() bool {
		entries, _, _ := ledger.Read([]string{b.Ledger})
		for _, entry := range entries {
			if entry.Front.PID == front {
				r.record = entry
			}
		}
		return r.record.Spawn.Command.PID != 0
	})
	r.front, r.keeper = b.Pin(front), b.Pin(r.record.Keeper.PID)
	return r
}

func (r run) crash() run {
	r.front.Crash()
	return r
}

// loseLeader has a command that waits for a line exit, and be reaped.
func (b bed) loseLeader(r run) {
	b.t.Helper()
	r.Send("")
	b.awaitReaped(r.record.Spawn.Command.PID)
}

func (b bed) awaitReaped(pid int) {
	b.t.Helper()
	b.Eventually("process "+itoa(pid)+" is reaped", func() bool { return syscall.Kill(pid, 0) != nil })
}

// rewrite replaces text in a run's record.
func (b bed) rewrite(r run, from, to string) {
	b.t.Helper()
	data, err := os.ReadFile(r.record.File.Path())
	b.Check(err)
	if !bytes.Contains(data, []byte(from)) {
		b.t.Fatalf("%q is missing from %s", from, data)
	}
	b.Check(os.WriteFile(r.record.File.Path(), bytes.Replace(data, []byte(from), []byte(to), 1), 0o600))
}

func (b bed) diewith(args string) testbed.Result {
	b.t.Helper()
	return b.Run(append([]string{testbed.Diewith()}, strings.Fields(args)...)...)
}

// row is what ps or sweep says of a run.
type row struct {
	ID, Name, Scope, State, Contain, Cgroup string
	PID, Processes, Spared                  int
	DiewithPID                              int     `json:"diewith_pid"`
	LauncherPID                             int     `json:"launcher_pid"`
	Memory                                  uint64  `json:"memory_bytes"`
	Age                                     float64 `json:"age_seconds"`
	DryRun                                  bool    `json:"dry_run"`
	Killed, Left, Doubtful, Ancestors       []string
	Tree                                    []struct{ PID, PPID int }
}

// rows runs a subcommand that must succeed silently.
func (b bed) rows(args string) []row {
	b.t.Helper()
	result := b.diewith(args + " --json")
	b.wantSilentExit(result, 0)
	return b.parse(result.Stdout)
}

func (b bed) parse(output string) (rows []row) {
	b.t.Helper()
	if err := json.Unmarshal([]byte(output), &rows); err != nil || rows == nil {
		b.t.Fatalf("not a JSON array (%v):\n%s", err, output)
	}
	return rows
}

func (b bed) onlyRow(args string) row {
	b.t.Helper()
	rows := b.rows(args)
	if len(rows) != 1 {
		b.t.Fatalf("%s gave %+v, want one run", args, rows)
	}
	return rows[0]
}

func (b bed) wantNames(args string, want ...string) {
	b.t.Helper()
	var got []string
	for _, row := range b.rows(args) {
		got = append(got, row.Name)
	}
	slices.Sort(got)
	if !slices.Equal(got, want) {
		b.t.Errorf("%s gave %q, want %q", args, got, want)
	}
}

func (b bed) wantExit(result testbed.Result, code int, phrases ...string) {
	b.t.Helper()
	if result.Code != code {
		b.t.Errorf("exit status %d (signal %d), want %d; output:\n%s%s", result.Code, result.Signal, code, result.Stdout, result.Stderr)
	}
	b.wantPhrases(result.Stderr, phrases...)
}

func (b bed) wantSilentExit(result testbed.Result, code int) {
	b.t.Helper()
	b.wantExit(result, code)
	if result.Stderr != "" {
		b.t.Errorf("stderr is not empty:\n%s", result.Stderr)
	}
}

func (b bed) wantPhrases(text string, phrases ...string) {
	b.t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			b.t.Errorf("%q is missing from:\n%s", phrase, text)
		}
	}
}

// wantAlive needs no wait, as sweep and guard outlive whatever they signal.
func (b bed) wantAlive(processes ...testbed.Pinned) {
	b.t.Helper()
	for _, process := range processes {
		if process.Gone() {
			b.t.Errorf("process %d was ended", process.PID)
		}
	}
}

func (b bed) wantGone(processes ...testbed.Pinned) {
	b.t.Helper()
	for _, process := range processes {
		if !process.Gone() {
			b.t.Errorf("process %d is still running", process.PID)
		}
	}
}

func (b bed) wantRecords(count int) {
	b.t.Helper()
	if records := b.Records(); len(records) != count {
		b.t.Errorf("the ledger holds %v, want %d records", records, count)
	}
}
