package bpf

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func TestLifeOfOneProcess(t *testing.T) {
	needKernel(t)
	tracer := childTracer(t)
	c := start(t, shell("exit 3"))
	c.release()

	events := finish(t, tracer)
	if len(events) != 3 {
		t.Fatalf("got %v", events)
	}
	for i, kind := range []Kind{Fork, Exec, Exit} {
		if e := events[i]; e.Kind != kind || e.PID != c.pid || e.PPID != os.Getpid() || time.Since(e.Time).Abs() > patience {
			t.Errorf("event %d is %v at %v, want a %v of %d", i, e, e.Time, kind, c.pid)
		}
	}
	if exec := events[1]; exec.Path != "/bin/sh" || exec.Comm != "sh" {
		t.Errorf("got %v", exec)
	}
	if exit := events[2]; exit.Code != 3 || exit.Signal != 0 || exit.Lifetime < exit.Time.Sub(events[0].Time) || exit.Lifetime > patience {
		t.Errorf("got %v", exit)
	}
	if _, err := tracer.Read(); !errors.Is(err, io.EOF) {
		t.Errorf("a second read at the end gave %v", err)
	}
}

func TestLongPathIsCut(t *testing.T) {
	needKernel(t)
	tracer := childTracer(t)
	cmd := shell(":")
	cmd.Path = strings.Repeat("/.", 500) + "/bin/sh"
	check(t, cmd.Run())
	if execs := ofKind(finish(t, tracer), Exec); len(execs) != 1 || execs[0].Path != cmd.Path[:383] {
		t.Errorf("got %v", execs)
	}
}

func TestDepth(t *testing.T) {
	needKernel(t)
	tracer := childTracer(t)
	const depth = 40
	c := start(t, shell(fmt.Sprintf(`down() { [ $1 = 0 ] || (down $(($1-1))); exit $1; }; down %d`, depth)))
	c.release()

	events := finish(t, tracer)
	forks := ofKind(events, Fork)
	if len(forks) != depth+1 {
		t.Fatalf("got %d forks", len(forks))
	}
	parent := os.Getpid()
	for i, fork := range forks {
		if exit := exitOf(t, events, fork.PID); fork.PPID != parent || exit.PPID != parent || exit.Code != depth-i {
			t.Errorf("generation %d under %d: %v, %v", i, parent, fork, exit)
		}
		parent = fork.PID
	}
}

func TestOrphanStaysTraced(t *testing.T) {
	needKernel(t)
	if rerunAsInit(t, "^TestOrphanStaysTraced$") {
		return
	}
	tracer := childTracer(t)
	input, feed, err := os.Pipe()
	check(t, err)
	parent := shell(`(read _ <&3; (exit 8); exit 9) &`)
	parent.ExtraFiles = []*os.File{input}
	check(t, errors.Join(parent.Run(), input.Close(), feed.Close()))
	orphan, err := unix.Wait4(-1, nil, 0, nil)
	check(t, err)

	events := finish(t, tracer)
	if exit := exitOf(t, events, orphan); exit.Code != 9 || exit.PPID != 1 {
		t.Errorf("got %v", exit)
	}
	if !slices.ContainsFunc(events, func(e Event) bool { return e.Code == 8 && e.PPID == orphan }) {
		t.Errorf("the orphan's child is missing from %v", events)
	}
}

func TestThreadsAreNotProcesses(t *testing.T) {
	for name, want := range map[string]struct{ execs, code int }{
		"threads":            {1, 4},
		"first-thread-exits": {1, 5},
		"thread-execs":       {2, 6},
	} {
		t.Run(name, func(t *testing.T) {
			needKernel(t)
			tracer := childTracer(t)
			c := start(t, role(name))
			c.release()
			events := finish(t, tracer)
			if len(events) != want.execs+2 || exitOf(t, events, c.pid).Code != want.code ||
				slices.ContainsFunc(events, func(e Event) bool { return e.PID != c.pid }) {
				t.Errorf("got %v", events)
			}
		})
	}
}

func TestEarlierChildIsNotTraced(t *testing.T) {
	needKernel(t)
	earlier := startReady(t, shell(`echo ready; read _; (exit 1); exit 2`))
	tracer := childTracer(t)
	earlier.release()
	if events := finish(t, tracer); len(events) != 0 {
		t.Errorf("got %v", events)
	}
}

func TestReadWakesForEachEvent(t *testing.T) {
	needKernel(t)
	c := startReady(t, shell(`echo ready; while read code; do (exit $code); done`))
	tracer := treeTracer(t, c.pid)
	for code := range 3 {
		_, err := fmt.Fprintln(c.stdin, code)
		check(t, err)
		for _, want := range []Event{{Kind: Fork}, {Kind: Exit, Code: code}} {
			if got, err := tracer.Read(); err != nil || got.Kind != want.Kind || got.Code != want.Code {
				t.Fatalf("got %v, %v; want %v", got, err, want)
			}
		}
	}
}

func TestFinishAndCloseEndARead(t *testing.T) {
	needKernel(t)
	for want, end := range map[error]func(*Tracer){
		io.EOF:       (*Tracer).Finish,
		os.ErrClosed: func(tracer *Tracer) { check(t, tracer.Close()) },
	} {
		tracer := childTracer(t)
		result := make(chan error)
		go func() { _, err := tracer.Read(); result <- err }()
		check(t, Check()) // gives the reader a chance to block
		end(tracer)
		if err := <-result; !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
}

func TestNothingIsReadFromAfterFinish(t *testing.T) {
	needKernel(t)
	tracer := childTracer(t)
	check(t, shell(":").Run())
	tracer.Finish()
	check(t, shell(":").Run())
	if events := untilEOF(t, tracer); len(events) != 3 {
		t.Errorf("got %v", events)
	}
}

func TestTwoTreesAndANestedTrace(t *testing.T) {
	needKernel(t)
	outer := childTracer(t)
	var children [2]*child
	var tracers [2]*Tracer
	for i := range children {
		children[i] = startReady(t, shell(fmt.Sprintf(`echo ready; read _; (exit %[1]d); exit %[1]d`, i+1)))
		tracers[i] = treeTracer(t, children[i].pid)
	}
	for _, c := range children {
		c.release()
	}
	for i, tracer := range tracers {
		events := untilEOF(t, tracer)
		if len(events) != 3 || events[1].Code != i+1 || exitOf(t, events, children[i].pid).Code != i+1 {
			t.Errorf("tree %d: got %v", i, events)
		}
	}
	if exits := ofKind(finish(t, outer), Exit); len(exits) != 4 {
		t.Errorf("the outer trace got %v", exits)
	}
}

func TestTraceTreeAdoptsDescendants(t *testing.T) {
	needKernel(t)
	c := startReady(t, shell(`( (echo ready; read _; (exit 4); exit 3); exit 2); exit 1`))
	tracer := treeTracer(t, c.pid)
	c.release()
	var codes []int
	for _, exit := range ofKind(untilEOF(t, tracer), Exit) {
		codes = append(codes, exit.Code)
	}
	if !slices.Equal(codes, []int{4, 3, 2, 1}) {
		t.Errorf("got the codes %v", codes)
	}
}

func TestTraceTreeOfNoProcess(t *testing.T) {
	needKernel(t)
	checkLoad(t, Check())
	zombie := start(t, shell(":"))
	check(t, unix.Waitid(unix.P_PID, zombie.pid, new(unix.Siginfo), unix.WEXITED|unix.WNOWAIT, nil))
	for _, pid := range []int{zombie.pid, 0, -1, 1 << 30} {
		if _, err := TraceTree(pid); !errors.Is(err, unix.ESRCH) {
			t.Errorf("TraceTree(%d) gave %v", pid, err)
		}
	}
}

// The chain grows by one waiting generation at a time, so a fork that slipped
// through the attach would hide the rest of it. The churn beside it would leave
// an entry that never exits, and so no EOF.
func TestTraceTreeWhileItForks(t *testing.T) {
	needKernel(t)
	if rerunAsInit(t, "^TestTraceTreeWhileItForks$") {
		return
	}
	const depth = 60
	attached := t.TempDir() + "/attached"
	c := startReady(t, shell(fmt.Sprintf(`
		churn() { i=0; while [ $i -lt $1 ] && [ ! -e %s ]; do (exit 0); i=$((i+1)); done; }
		down() { churn 20; if [ $1 = 0 ]; then read _; else (down $(($1-1))); fi; exit 7; }
		churn 5000 & echo ready; (down %d); wait`, attached, depth)))
	tracer := treeTracer(t, c.pid)
	check(t, os.WriteFile(attached, nil, 0o600))
	c.release()
	chain := slices.DeleteFunc(untilEOF(t, tracer), func(e Event) bool { return e.Code != 7 })
	if len(chain) != depth+1 || tracer.Lost() != 0 {
		t.Errorf("saw %d of %d generations exit, and lost %d", len(chain), depth+1, tracer.Lost())
	}
}

func TestFullRingCountsLostEventsAndStillEnds(t *testing.T) {
	needKernel(t)
	if rerunAsInit(t, "^TestFullRingCountsLostEventsAndStillEnds$") {
		return
	}
	processes := os.Getpagesize() / headerSize
	c := startReady(t, shell("echo ready; read _; "+subshells(processes)))
	p := tracePlan()
	p.programs, p.rootPID = append(p.programs, "adopt"), uint32(c.pid)
	tracer := cramped(t, p, "events", os.Getpagesize())
	_, err := adoptTree(tracer.tracer.session)
	check(t, err)
	c.release()

	seen := len(untilEOF(t, tracer))
	check(t, tracer.Close())
	if lost := int(tracer.Lost()); lost == 0 || seen+lost != 2*processes+1 {
		t.Errorf("saw %d and lost %d of %d", seen, lost, 2*processes+1)
	}
}

func TestFullTreeCountsLostProcesses(t *testing.T) {
	needKernel(t)
	tracer := cramped(t, tracePlan(), "tree", 1)
	check(t, shell(subshells(5)).Run())
	if lost := tracer.Lost(); lost != 5 {
		t.Errorf("lost %d, want 5", lost)
	}
	if events := finish(t, tracer); len(events) != 3 {
		t.Errorf("got %v", events)
	}
}

func TestManyShortLivedProcesses(t *testing.T) {
	needKernel(t)
	if rerunAsInit(t, "^TestManyShortLivedProcesses$") {
		return
	}
	const workers = 4
	each := 20000 / workers
	if testing.Short() {
		each = 100
	}
	tracer := childTracer(t)
	workload := shell(strings.Repeat("("+subshells(each)+") & ", workers) + "wait")
	ran := make(chan error, 1)
	go func() { ran <- workload.Run(); tracer.Finish() }()
	events := untilEOF(t, tracer)
	check(t, <-ran)

	want := workers*each + workers + 1
	if forks, exits := len(ofKind(events, Fork)), len(ofKind(events, Exit)); forks != want || exits != want || tracer.Lost() != 0 {
		t.Errorf("saw %d forks and %d exits of %d, and lost %d", forks, exits, want, tracer.Lost())
	}
}

func TestInsideAPIDNamespace(t *testing.T) {
	needKernel(t)
	if !rerunAsInit(t, "^Test(LifeOfOneProcess|Depth|TraceTreeAdoptsDescendants|SenderOutsideTheTree|WatchExit)$") {
		t.Skip("every test is running in a namespace already")
	}
}

func TestTreeInANestedNamespaceHasOurPIDs(t *testing.T) {
	needKernel(t)
	tracer := childTracer(t)
	cmd := shell("echo $$; (exit 2); exit 1")
	cmd.SysProcAttr = &unix.SysProcAttr{Cloneflags: unix.CLONE_NEWPID}
	c := start(t, cmd)
	own, err := strconv.Atoi(c.line(t))
	check(t, err)
	c.release()
	exits := ofKind(finish(t, tracer), Exit)
	if own != 1 || len(exits) != 2 || exits[0].PPID != c.pid || exits[1].PID != c.pid {
		t.Errorf("process %d, which calls itself %d: got %v", c.pid, own, exits)
	}
}
