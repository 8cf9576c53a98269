package limits

import (
	"encoding/json"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/diewith/diewith/test/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

const mebibyte = 1 << 20

// newBed makes the test parallel. Its shells have $HOG and $ACTOR.
func newBed(t *testing.T) *testbed.Bed {
	t.Helper()
	t.Parallel()
	b := testbed.New(t)
	b.Env = append(b.Env, "HOG="+testbed.Program("hog", "test/hog"), "ACTOR="+testbed.Actor())
	return b
}

func memoryBed(t *testing.T) *testbed.Bed {
	t.Helper()
	testbed.KernelLimit(t, "it does not say how much memory a process holds", testbed.OpenBSD)
	return newBed(t)
}

func hog(script string) []string {
	return append([]string{testbed.Program("hog", "test/hog")}, strings.Fields(script)...)
}

// agent is a shell that runs a script, says how that ended, and exits at a line.
func agent(script string) []string {
	return testbed.Shell(`exec 2>/dev/null; ` + script + `; echo "status $?"; read line; exit 7`)
}

// event is a line of --status-fd.
type event struct {
	Event, Reason, Target, Why, Message string
	PID                                 int
	Command                             []string
	Held, Total, Limit                  uint64
	Killed                              []string
	PeakMemory                          *uint64 `json:"peak_memory_bytes"`
	PeakProcesses                       *uint64 `json:"peak_processes"`
}

// run is a diewith whose events are read.
type run struct {
	*testbed.Process
	t       *testing.T
	b       *testbed.Bed
	events  *json.Decoder
	command int
}

func wrap(flags string, command ...string) []string {
	return testbed.Wrap("--status-fd 5 "+flags, command...)
}

func start(t *testing.T, b *testbed.Bed, flags string, command ...string) run {
	t.Helper()
	return startCommand(t, b, b.Command(wrap(flags, command...)...))
}

func startCommand(t *testing.T, b *testbed.Bed, cmd *exec.Cmd) run {
	t.Helper()
	ours, theirs, err := os.Pipe()
	b.Check(err)
	defer theirs.Close()
	t.Cleanup(func() { _ = ours.Close() })
	b.Check(ours.SetReadDeadline(time.Now().Add(b.Patience)))
	cmd.ExtraFiles = []*os.File{theirs}
	r := run{Process: b.StartCommand(cmd), t: t, b: b, events: json.NewDecoder(ours)}
	r.command = r.next("start").PID
	return r
}

func (r run) next(name string) (e event) {
	r.t.Helper()
	if err := r.events.Decode(&e); err != nil || e.Event != name {
		r.t.Fatalf("got %+v, %v; want the event %q%s", e, err, name, r.Process)
	}
	return e
}

// wantJobEnded reads the event for the job that a process leads.
func (r run) wantJobEnded(pid int) event {
	r.t.Helper()
	e := r.next("limit")
	if e.Target != "job" || e.PID != pid || e.Total <= e.Limit || e.Held > e.Total {
		r.t.Fatalf("got %+v; want job %d ended%s", e, pid, r.Process)
	}
	return e
}

// wantCommandWentOn has an agent exit, and checks that there was no further event.
func (r run) wantCommandWentOn() (done event, stderr string) {
	r.t.Helper()
	r.Send("")
	done = r.next("done")
	if done.Reason != "command" {
		r.t.Errorf("done is %+v", done)
	}
	result := r.Finish()
	r.b.WantExit(result, 7)
	return done, result.Stderr
}

// awaitPeak waits until a run with -v has measured about so many mebibytes. A rise of under a
// fiftieth is not measured again, so the figure may stay that much short.
func (r run) awaitPeak(mebibytes int) {
	r.t.Helper()
	r.b.Eventually("the run has been measured", func() bool {
		_, stderr := r.Output()
		return slices.ContainsFunc(regexp.MustCompile(`most memory so far: ([\d.]+)M`).FindAllStringSubmatch(stderr, -1), func(found []string) bool {
			held, _ := strconv.ParseFloat(found[1], 64)
			return held >= 0.97*float64(mebibytes)
		})
	})
}
