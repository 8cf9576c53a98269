package limits

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/diewith/diewith/test/testbed"
)

// overruns are a job that passes each limit, and the least that it holds.
var overruns = []struct {
	reason, value, script string
	limit                 uint64
	bed                   func(*testing.T) *testbed.Bed
}{
	{"max-memory", "32M", "take 40", 32 * mebibyte, memoryBed},
	{"max-processes", "6", "fork 8", 6, newBed},
}

// commandIn returns a run with one flag, in one of the settings that limits work in.
func commandIn(t *testing.T, b *testbed.Bed, setting, flag string, command []string) *exec.Cmd {
	t.Helper()
	args := wrap(flag, command...)
	switch setting {
	case "ordinary user":
		b.AsOrdinaryUser()
	case "PID 1":
		return b.PID1Command(t, args...)
	case "variable":
		b.Env = append(b.Env, strings.ToUpper(strings.NewReplacer("--", "DIEWITH_", "-", "_", " ", "=").Replace(flag)))
		args = wrap("", command...)
	case "mcp run":
		args = slices.Insert(args, 1, "mcp", "run")
	case "PID namespace":
		testbed.OnlyNative(t)
		testbed.RequireRoot(t)
		args = wrap("--contain pidns "+flag, command...)
	}
	return b.Command(args...)
}

func TestTheRunawayJobIsEndedAndTheCommandGoesOn(t *testing.T) {
	for _, c := range overruns {
		for _, setting := range []string{"plain", "ordinary user", "PID 1", "variable", "mcp run", "PID namespace"} {
			t.Run(c.reason+"/"+setting, func(t *testing.T) {
				b := c.bed(t)
				flag, script := "--"+c.reason+" "+c.value, "setsid say ready "+c.script+" hold"
				r := startCommand(t, b, commandIn(t, b, setting, flag, agent(`"$HOG" `+script)))
				job, e := r.Expect("ready").PID, r.next("limit")
				// The event has the launcher's number for the job, which is not the job's own.
				if e.Target != "job" || e.Reason != c.reason || e.Limit != c.limit || e.Total <= c.limit || e.Held < c.limit/2 ||
					!slices.Equal(e.Command, hog(script)) || e.PID == 0 || (e.PID != job) != (setting == "PID namespace") {
					t.Errorf("job %d gave %+v", job, e)
				}
				r.ExpectStdout("status 143")
				done, stderr := r.wantCommandWentOn()
				if first, _, _ := strings.Cut(stderr, "\n"); first != "diewith: "+e.Message || strings.Count(stderr, "--max-") != 1 ||
					!strings.Contains(first, "over "+flag+";") || !strings.HasSuffix(first, script) {
					t.Errorf("stderr is %q", stderr)
				}
				if peak := map[string]*uint64{"max-memory": done.PeakMemory, "max-processes": done.PeakProcesses}[c.reason]; peak == nil || *peak < e.Total {
					t.Errorf("the run held %d, but done is %+v", e.Total, done)
				}
			})
		}
	}
}

// rfjakob/earlyoom 309
func TestOneOverrunCostsTheJobThatGrewAndNotTheLargest(t *testing.T) {
	b := memoryBed(t)
	r := start(t, b, "-v --max-memory 64M --grace 1h", agent(
		`"$HOG" setsid take 44 say large hold & read line; "$HOG" setsid survive say small take 24 hold`)...)
	large := b.Pin(r.Expect("large").PID)
	r.awaitPeak(44)
	r.Send("")
	small := r.Expect("small")
	if e := r.wantJobEnded(small.PID); e.Why != "grew" || e.Held > 30*mebibyte || !strings.Contains(e.Message, "which had grown the most lately and held ") {
		t.Errorf("the event is %+v", e)
	}
	asked := b.Pin(r.Expect("got-TERM").PID)
	asked.Signal(syscall.SIGKILL)
	r.ExpectStdout("status 137")
	if large.Gone() || asked.PID != small.PID || r.Count("got-TERM") != 1 {
		t.Errorf("the larger job was signalled%s", r.Process)
	}
	r.wantCommandWentOn()
}

// anthropics/claude-code 76056
func TestManySmallJobsCostTheNewestAndNotTheAgent(t *testing.T) {
	b := memoryBed(t)
	const jobs, fitting = 7, 4
	r := start(t, b, "-v --max-memory 100M", testbed.Shell(`exec 6<&0; "$HOG" take 40 say agent hold &
		while read line; do "$HOG" setsid say job take 13 hold & done <&6`)...)
	agent := b.Pin(r.Expect("agent").PID)
	r.awaitPeak(40)
	stay := []testbed.Pinned{agent}
	for i := range jobs {
		r.Send("")
		if job := r.Expect("job").PID; i < fitting {
			stay = append(stay, b.Pin(job))
			r.awaitPeak(40 + 13*(i+1))
		} else {
			r.wantJobEnded(job)
		}
	}
	if slices.ContainsFunc(stay, testbed.Pinned.Gone) {
		t.Errorf("more than the newest jobs were ended%s", r.Process)
	}
}

// opencode 17287
func TestAServerInItsAgentsGroupIsAJob(t *testing.T) {
	b := memoryBed(t)
	script := b.WriteFile("opencode", `coproc "$HOG" say ready take 40 hold; wait; echo "status 143"; read line; exit 7`, 0o755)
	r := start(t, b, "--max-memory 32M", testbed.RequireTool(t, "bash"), script)
	r.wantJobEnded(r.Expect("ready").PID)
	r.ExpectStdout("status 143")
	r.wantCommandWentOn()
}

func TestAJobThatIsInUseGoesLast(t *testing.T) {
	testbed.KernelLimit(t, "it does not show another process's sockets", testbed.Sandbox)
	b := memoryBed(t)
	r := start(t, b, "--max-memory 48M", agent(`"$HOG" setsid take 24 say idle hold & idle=$!; exec 6<&0
		"$ACTOR" 'setsid listen socket say listening accept line launch hold' "$HOG" take 32 say grown hold <&6 & wait $idle`)...)
	idle := r.Expect("idle")
	daemon := b.Pin(r.Expect("listening").PID)
	b.Start(testbed.Act("connect socket say connected hold")...).Expect("connected")
	r.Send("")
	if e := r.wantJobEnded(idle.PID); daemon.Gone() {
		t.Errorf("the daemon was ended: %+v", e)
	}
}

// Octane0411/open-vibe-island 671
func TestAScriptThatStartsItselfIsCaughtEarly(t *testing.T) {
	testbed.KernelLimit(t, "the model reads its table more slowly than a shell forks", testbed.MacOS)
	for target, starter := range map[string]string{"job": "setsid sh self 1; echo caught; read line", "command": "exec sh self 1"} {
		t.Run(target, func(t *testing.T) {
			if !testbed.InOwnNamespace(t) {
				return
			}
			b := newBed(t)
			// How early depends on the machine's load, and is a benchmark.
			b.WriteFile("self", `[ $1 -lt 3000 ] || { echo too deep; exit; }; sh self $(($1 + 1))`, 0o644)
			r := start(t, b, "--max-processes 200 --grace 1h", testbed.Shell(starter)...)
			if e := r.next("limit"); e.Target != target {
				t.Errorf("the event is %+v", e)
			}
			if target == "job" {
				r.ExpectStdout("caught")
				r.Send("")
			}
			if result := r.Finish(); strings.Contains(result.Stdout, "too deep") {
				t.Errorf("the script ran to its end: %+v", result)
			}
		})
	}
}

func TestALimitIsRefusedWhereADaemonOutsideTheRunWouldDoTheWork(t *testing.T) {
	b := newBed(t)
	codex := b.WriteFile("codex", "#!/bin/sh\nexit 7\n", 0o755)
	b.WantExit(b.Run(testbed.Wrap("--max-processes 20", codex)...), 2, "start it with --no-daemon")
	b.WantSilentExit(b.Run(testbed.Wrap("--max-processes 20", codex, "--no-daemon")...), 7)
	b.WantSilentExit(b.Run(testbed.Wrap("--max-processes 20", codex, "exec", "hello")...), 7)
	b.WantSilentExit(b.Run(testbed.Wrap("", codex)...), 7)
}

func TestEachOverrunIsJudgedAfresh(t *testing.T) {
	r := start(t, memoryBed(t), "--max-memory 32M", agent(`for i in 1 2 3; do "$HOG" setsid say ready take 40 hold; done`)...)
	for range 3 {
		r.wantJobEnded(r.Expect("ready").PID)
	}
	r.ExpectStdout("status 143")
	r.wantCommandWentOn()
}

func TestAJobThatHasStoppedGrowingGetsItsGracePeriod(t *testing.T) {
	r := start(t, memoryBed(t), "--max-memory 32M --grace 1h", agent(`"$HOG" setsid survive take 36 termed take 4 say cleaning line`)...)
	r.wantJobEnded(r.Expect("cleaning").PID)
	if r.GoneWithin(300 * time.Millisecond) {
		t.Fatal("the run has ended")
	}
	r.Send("")
	r.ExpectStdout("status 0")
	r.wantCommandWentOn()
}

func TestAJobThatKeepsGrowingGetsSIGKILLEarly(t *testing.T) {
	for _, c := range overruns {
		t.Run(c.reason, func(t *testing.T) {
			more := map[string]string{"max-memory": "take 32", "max-processes": "fork 24"}[c.reason]
			r := start(t, c.bed(t), "--grace 1h --"+c.reason+" "+c.value, agent(`"$HOG" setsid survive say ready `+c.script+" termed "+more+" hold")...)
			r.wantJobEnded(r.Expect("ready").PID)
			r.ExpectStdout("status 137")
			r.wantCommandWentOn()
		})
	}
}

func TestAJobGetsTheOrdinaryStop(t *testing.T) {
	b := memoryBed(t)
	// The parent stops its own child, and what it leaves behind is still the job's.
	job := `setsid on HUP [ say parent-asked spawn [ say orphan hold ] line exit 3 ] spawn [ report HUP say child hold ] line launch hold`
	r := start(t, b, "--max-memory 32M --stop-signal HUP --grace 1h",
		testbed.Act("spawn [ say bystander hold ] spawn [ "+job+" ] hold", hog("take 40 hold")...)...)
	bystander, child := b.Pin(r.Expect("bystander").PID), r.Expect("child")
	r.Send("")
	r.wantJobEnded(child.PPID)
	r.Expect("parent-asked")
	orphan := b.Pin(r.Expect("orphan").PID)
	if r.Count("got-HUP") != 0 {
		t.Error("the child was not left to its parent")
	}
	r.Send("")
	orphan.AwaitGone()
	if r.Expect("got-HUP").PID != child.PID || bystander.Gone() {
		t.Errorf("the wrong process was signalled%s", r.Process)
	}
}

func TestATerminalDoesNotPayForWhatItStarted(t *testing.T) {
	b := memoryBed(t)
	r := start(t, b, "--max-memory 48M", testbed.Act(
		"detach [ say terminal group [ say editor hold ] line group [ say runaway exec ] hold ] hold", hog("take 56 hold")...)...)
	terminal, editor := b.Pin(r.Expect("terminal").PID), b.Pin(r.Expect("editor").PID)
	r.Send("")
	runaway := r.Expect("runaway").PID
	r.wantJobEnded(runaway)
	b.Eventually("the runaway is gone", func() bool { return syscall.Kill(runaway, 0) != nil })
	if terminal.Gone() || editor.Gone() {
		t.Errorf("more than the runaway was ended%s", r.Process)
	}
}

func TestACrowdOfSessionsIsEndedWithTheJobThatMadeIt(t *testing.T) {
	r := start(t, newBed(t), "--max-processes 150", agent(
		`setsid sh -c 'echo ready $$ >&3; for i in $(seq 160); do setsid sleep 60 & done; wait'`)...)
	r.wantJobEnded(r.Expect("ready").PID)
	r.ExpectStdout("status 143")
	r.wantCommandWentOn()
}

func TestAnOrphanIsAJob(t *testing.T) {
	b := memoryBed(t)
	r := start(t, b, "--max-memory 32M", agent(`exec 6<&0; ("$HOG" say ready line take 40 hold <&6 &); "$ACTOR" 'on USR1 [ exit 0 ] say waiting hold'`)...)
	orphan, waiting := b.Pin(r.Expect("ready").PID), b.Pin(r.Expect("waiting").PID)
	r.Send("")
	r.wantJobEnded(orphan.PID)
	orphan.AwaitGone()
	waiting.Signal(syscall.SIGUSR1)
	r.ExpectStdout("status 0")
	r.wantCommandWentOn()
}

func TestANestedRunLosesItsCommandAndCleansUp(t *testing.T) {
	b := memoryBed(t)
	inner := testbed.Wrap("", hog("say ready take 56 hold")...)
	r := start(t, b, "--max-memory 48M", agent(testbed.Quote(inner...))...)
	r.wantJobEnded(r.Expect("ready").PID)
	r.ExpectStdout("status 143")
	r.wantCommandWentOn()
	if records := b.Records(); len(records) > 0 {
		t.Errorf("the ledger holds %v", records)
	}
}

func TestASpareRuleIsNoShelterFromALimit(t *testing.T) {
	r := start(t, memoryBed(t), "--max-memory 32M --spare-detached", agent(`"$HOG" setsid say ready take 40 hold`)...)
	r.wantJobEnded(r.Expect("ready").PID)
	r.ExpectStdout("status 143")
	r.wantCommandWentOn()
}

func TestAJobKeepsItsCeilingWhenTheRunBeginsToStop(t *testing.T) {
	b := memoryBed(t)
	r := start(t, b, "--max-memory 32M --grace 1h --order all", testbed.Act("launch hold", hog("setsid survive take 40 termed termed take 32 hold")...)...)
	r.wantJobEnded(r.Expect("got-TERM").PID)
	r.Signal(syscall.SIGTERM)
	if done := r.next("done"); done.Reason != "signal" {
		t.Errorf("done is %+v", done)
	}
	b.WantExit(r.Finish(), 143)
}

func TestAJobThatCannotBeEndedCostsNoOther(t *testing.T) {
	testbed.RequireRoot(t)
	setpriv := testbed.RequireTool(t, "setpriv")
	b := newBed(t)
	asNobody := fmt.Sprintf(`setpriv --reuid %d "$HOG" setsid say ready fork 8 hold`, testbed.Nobody)
	command := testbed.Shell(`"$HOG" setsid say small hold & read line; ` + asNobody + ` & read line; "$HOG" setsid say second fork 12 hold; wait`)
	r := startCommand(t, b, b.Command(append([]string{setpriv, "--bounding-set", "-kill"}, wrap("--max-processes 8 --grace 0", command...)...)...))
	small := b.Pin(r.Expect("small").PID)
	r.Send("")
	r.wantJobEnded(r.Expect("ready").PID)
	r.ExpectStderr("which this user may not signal")
	r.Send("")
	r.wantJobEnded(r.Expect("second").PID)
	if small.Gone() {
		t.Errorf("the small job was ended%s", r.Process)
	}
}

func TestAForkStormCostsItsJobAndNotTheCommand(t *testing.T) {
	testbed.RequireRoot(t)
	prlimit := testbed.RequireTool(t, "prlimit")
	if !testbed.InOwnNamespace(t) {
		return
	}
	b := testbed.New(t)
	storm := testbed.Quote(append([]string{prlimit, "--nproc=120"}, testbed.Act("setsid say ready storm")...)...)
	cmd := b.AsOrdinaryUser().Command(wrap("--max-processes 30 --grace 200ms", agent(storm)...)...)
	// The kernel counts processes by user, so the run has one that nothing else does.
	cmd.SysProcAttr.Credential.Uid = 61126
	b.Check(os.Chmod(b.Dir, 0o755))
	r := startCommand(t, b, cmd)
	r.wantJobEnded(r.Expect("ready").PID)
	r.ExpectStdout("status 137")
	r.wantCommandWentOn()
}
