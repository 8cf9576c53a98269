package run

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/diewith/diewith/test/testbed"
)

const traceFlags = "--trace --log log --log-format json"

func exitOf(t *testing.T, events map[string][]logLine, pid int) logLine {
	t.Helper()
	exits := slices.DeleteFunc(slices.Clone(events["exit"]), func(line logLine) bool { return *line.PID != pid })
	if len(exits) != 1 {
		t.Fatalf("process %d has %d exits: %+v", pid, len(exits), events)
	}
	return exits[0]
}

// gateExecs is 1 where the command's process first runs diewith, as its gate.
func gateExecs(t *testing.T) int {
	t.Helper()
	testbed.KernelLimit(t, "it has no eBPF", testbed.MacOS, testbed.OpenBSD, testbed.Sandbox)
	testbed.RequireRoot(t)
	if testbed.Portable {
		return 1
	}
	return 0
}

func TestTraceSeesEveryProcessAndWhoKilledIt(t *testing.T) {
	gate := gateExecs(t)
	b := newBed(t)
	script := "say command spawn [ spawn [ say failing exit 3 ] detach [ say victim hold ] wait ] wait"
	p := b.Start(wrap(traceFlags, act(script)...)...)
	command, failing, victim := p.Expect("command"), p.Expect("failing"), p.Expect("victim")
	killer := b.Start(shell(fmt.Sprint("kill -KILL ", victim.PID))...)
	killer.Finish()
	wantSilentExit(t, p.Finish(), 0)

	events := parseLog(t, readLog(b))
	if exit := exitOf(t, events, failing.PID); *exit.Code != 3 || exit.PPID != failing.PPID || exit.Comm != "actor" || exit.Lifetime <= 0 {
		t.Errorf("failing: %+v", exit)
	}
	if exit := exitOf(t, events, victim.PID); exit.Signal != 9 || exit.SenderPID != killer.PID || exit.SenderComm != "sh" || exit.Code != nil {
		t.Errorf("victim: %+v", exit)
	}
	if first := events["exec"][gate]; *first.PID != command.PID || first.Path != testbed.Actor() || *events["fork"][0].PID != command.PID {
		t.Errorf("the first exec is %+v", first)
	}
	summary := events["summary"][0]
	if summary.Forks != 4 || summary.Execs != 4+gate || summary.Exits != 4 || summary.Failed != 2 || summary.Lost != 0 {
		t.Errorf("summary: %+v", summary)
	}
	wantPhrases(t, strings.Join(summary.Branches, "\n"), fmt.Sprint(victim.PID), fmt.Sprint(failing.PID), "SIGKILL")
}

func TestTraceInTextShowsTheStopItself(t *testing.T) {
	summary := fmt.Sprintf("summary: forks=2 execs=%d exits=2 failed=2 lost=0", 2+gateExecs(t))
	stderr := killLauncherOf(newBed(t), "--trace", "detach [ say ready hold ] hold").Finish().Stderr
	wantPhrases(t, stderr, "diewith: fork pid=", "signal=SIGTERM sender_pid=", summary)
}

func TestTraceUsesThePIDsOfItsOwnNamespace(t *testing.T) {
	testbed.RequireRoot(t)
	if !testbed.InOwnNamespace(t) {
		return
	}
	b := testbed.New(t)
	count := 2000
	if testing.Short() {
		count = 50
	}
	p := b.Start(wrap(traceFlags, shell(fmt.Sprintf(`echo command $$ >&3; i=0; while [ $i -lt %d ]; do (:); i=$((i+1)); done`, count))...)...)
	command := p.Expect("command")
	wantSilentExit(t, p.Finish(), 0)
	events := parseLog(t, readLog(b))
	exitOf(t, events, command.PID)
	if len(events["exit"]) != count+1 || events["summary"][0].Lost != 0 {
		t.Errorf("%d exits; %+v", len(events["exit"]), events["summary"])
	}
}

func TestTraceWithAStalledReaderStillStops(t *testing.T) {
	testbed.RequireRoot(t)
	b := newBed(t)
	r, w, err := os.Pipe()
	b.Check(err)
	defer r.Close()
	defer w.Close()
	fillPipe(w)
	cmd := b.Command(wrap("--trace", act("times 20 [ spawn [ ] ] wait detach [ say ready hold ] hold")...)...)
	cmd.Stderr = w
	p := b.StartCommand(cmd)
	p.Expect("ready")
	p.Signal(syscall.SIGTERM)
	wantExit(t, p.Finish(), 143)
}

func TestTraceSubcommandWatchesARunningTreeAndEndsNothing(t *testing.T) {
	testbed.RequireRoot(t)
	b := newBed(t)
	tree := b.Start(act("spawn [ say old hold ] line spawn [ say new exit 5 ] " + alive)...)
	old := b.Pin(tree.Expect("old").PID)
	tracer := b.Start(testbed.Diewith(), "trace", "--log-format", "json", fmt.Sprint(tree.PID))
	tracer.ExpectStderr(`"attach"`)
	tree.Send("")
	fresh := tree.Expect("new")
	tree.Expect("ready")
	old.Signal(syscall.SIGKILL)
	tracer.ExpectStderr(`"code":5`)
	tracer.ExpectStderr("sender_pid")
	tracer.Signal(syscall.SIGINT)
	result := tracer.Finish()
	wantExit(t, result, 0)
	events := parseLog(t, result.Stderr)
	exitOf(t, events, fresh.PID)
	if exitOf(t, events, old.PID).SenderPID != os.Getpid() || len(events["summary"]) != 1 {
		t.Errorf("log:\n%s", result.Stderr)
	}
	wantRunning(t, tree, b.Pin(tree.PID))

	tracer = b.Start(testbed.Diewith(), "trace", fmt.Sprint(tree.PID))
	tracer.ExpectStderr("tracing")
	tree.Signal(syscall.SIGKILL)
	wantExit(t, tracer.Finish(), 0, "exits=1")
	wantExit(t, b.Run(testbed.Diewith(), "trace", fmt.Sprint(tree.PID)), 125, "not running")
}

func TestWithoutBPFTraceFallsBackAndTheRestFailWithTheSameMessage(t *testing.T) {
	binaries := map[string]string{"CAP_BPF": testbed.Diewith()}
	if !testing.Short() {
		binaries["nobpf"] = testbed.Program("diewith-slim", "cmd/diewith", "nobpf")
	}
	for remedy, diewith := range binaries {
		t.Run(remedy, func(t *testing.T) {
			b := newBed(t).AsOrdinaryUser()
			b.Env = append(b.Env, "HOME="+b.Dir)
			refused := b.Run(diewith, "trace", fmt.Sprint(b.Start(act("hold")...).PID))
			wantExit(t, refused, 125, remedy)
			message := strings.TrimPrefix(refused.Stderr, "diewith: ")
			if strings.Count(message, "\n") != 1 {
				t.Errorf("the message is not one line: %q", message)
			}
			wantExit(t, b.Run(diewith, "--backend", "bpf", "--", "true"), 125, message)
			wantExit(t, b.Run(diewith, "--backend", "bpf", "--no-parent", "--", "true"), 125, message)
			wantExit(t, b.Run(diewith, "--trace", "--", "sh", "-c", "exit 3"), 3, message, "comm=sh", "code=3", "exits=1")
			wantPhrases(t, b.Run(diewith, "doctor").Stdout, message)
			wantNoRecords(t, b)
		})
	}
}

func TestAutoNeverLoadsBPF(t *testing.T) {
	testbed.RequireRoot(t)
	b := newBed(t)
	for flags, want := range map[string]bool{"": false, "--backend bpf": true} {
		p := b.Start(act(noPdeath+" launch hold", wrap(flags, act("say ready hold")...)...)...)
		keeper, loaded := p.Expect("ready").PPID, false
		entries, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", keeper))
		b.Check(err)
		for _, entry := range entries {
			target, _ := os.Readlink(fmt.Sprintf("/proc/%d/fd/%s", keeper, entry.Name()))
			loaded = loaded || strings.Contains(target, "bpf")
		}
		if loaded != want {
			t.Errorf("with %q, BPF loaded is %v", flags, loaded)
		}
	}
}

func TestBPFBackendSeesTheDeathItself(t *testing.T) {
	testbed.RequireRoot(t)
	b := newBed(t)
	// The backstop is never shorter than the poll interval, so only the event can do it.
	p := b.Start(act("thread [ launch line ] say done hold", wrap("--backend bpf --poll-interval 1h", act(alive)...)...)...)
	front := b.Pin(p.Expect("launched").PID)
	p.Expect("ready")
	p.Send("")
	p.Expect("done")
	wantRunning(t, p, front)
	p.Signal(syscall.SIGKILL)
	wantPhrases(t, p.Finish().Stderr, "launcher")
}

func TestEveryCaseOnTheBPFBackend(t *testing.T) {
	testbed.RequireRoot(t)
	testbed.OnlyNative(t)
	variant{flags: "--backend bpf"}.runCases(t)
}
