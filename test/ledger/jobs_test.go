package ledger

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/diewith/diewith/internal/sys/inspect"
	"github.com/diewith/diewith/internal/sys/usage"
	"github.com/diewith/diewith/test/testbed"
)

// agent is a run whose processes each report a word of their own.
type agent struct {
	run
	bed bed
}

// startAgent takes a command that says "ready" once.
func (b bed) startAgent(flags string, command []string, holds ...*os.File) agent {
	b.t.Helper()
	cmd := b.Command(wrap(flags, command...)...)
	cmd.ExtraFiles = holds
	p := b.StartCommand(cmd)
	return agent{b.awaitRun(p, p.PID, 1), b}
}

func (a agent) pin(word string) testbed.Pinned {
	a.bed.t.Helper()
	return a.bed.Pin(a.Expect(word).PID)
}

// listen returns a listening socket for a process to hold.
func (b bed) listen() (socket *os.File, port string) {
	b.t.Helper()
	testbed.KernelLimit(b.t, "it does not show who holds a port", testbed.OpenBSD)
	if err := inspect.Check(); err != nil {
		b.t.Skip(err)
	}
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	b.Check(err)
	socket, err = listener.File()
	b.Check(errors.Join(err, listener.Close()))
	b.t.Cleanup(func() { _ = socket.Close() })
	return socket, itoa(listener.Addr().(*net.TCPAddr).Port)
}

const twoJobs = "spawn [ say helper hold ] detach [ spawn [ say server hold ] say npm hold ] group [ say other hold ] say ready hold"

func TestStopOnlyEndsOneJobWhileItsParentLives(t *testing.T) {
	b := newBed(t)
	a := b.startAgent("--name agent", act(twoJobs))
	helper, npm, server, other := a.pin("helper"), a.pin("npm"), a.pin("server"), a.pin("other")
	result := b.diewith("stop --only " + itoa(server.PID))
	b.wantSilentExit(result, 0)
	b.wantPhrases(result.Stdout, fmt.Sprintf("ended the job actor (pid %d) in agent: 2 processes\n", npm.PID))
	b.wantGone(npm, server)
	b.wantAlive(a.ready[0], a.front, helper, other)
	b.wantRecords(1)

	b.wantPhrases(b.diewith("stop --json --only "+itoa(other.PID)+" "+itoa(other.PID)).Stdout, `"job_pid": `+itoa(other.PID), a.record.ID)
	b.wantGone(other)
	b.wantAlive(a.ready[0], helper)
}

func TestStopOnlyEndsNothingUnlessEveryTargetIsAJob(t *testing.T) {
	b := newBed(t)
	a := b.startAgent("--name agent", act(twoJobs))
	helper, other := a.pin("helper"), a.pin("other")
	for _, process := range []testbed.Pinned{helper, a.ready[0], a.front} {
		b.wantExit(b.diewith("stop --only "+itoa(other.PID)+" "+itoa(process.PID)), 1, "part of agent itself", "diewith stop "+a.record.ID, "nothing was stopped")
	}
	b.wantExit(b.diewith("stop --only "+itoa(os.Getpid())), 1, "cannot be ended from here")
	b.wantExit(b.diewith("stop --only agent"), 2, "diewith ps --tree")
	b.wantExit(b.diewith("stop --only --name agent"), 2, "say which job")
	b.wantAlive(a.ready[0], helper, other)
}

func TestStopOnlyTakesTheInnermostJobWithThoseNestedInIt(t *testing.T) {
	b := newBed(t)
	a := b.startAgent("", act("detach [ group [ detach [ say browser hold ] say server hold ] group [ say editor hold ] say shell hold ] say ready hold"))
	browser, server, editor, shell := a.pin("browser"), a.pin("server"), a.pin("editor"), a.pin("shell")
	if rows := b.rows("stop --only " + itoa(browser.PID) + " " + itoa(server.PID)); len(rows) != 1 || rows[0].Processes != 2 {
		t.Errorf("stop said %+v", rows)
	}
	b.wantGone(browser, server)
	b.wantAlive(editor, shell, a.ready[0])
}

func TestTwoServersThatOneShellLeftAreEndedApart(t *testing.T) {
	b := newBed(t)
	a := b.startAgent("", act("detach [ spawn [ say first hold ] spawn [ say second hold ] ] wait say ready hold"))
	first, second := a.pin("first"), a.pin("second")
	b.wantSilentExit(b.diewith("stop --only "+itoa(first.PID)), 0)
	b.wantGone(first)
	b.wantAlive(second, a.ready[0])
}

func TestAJobGetsTheGracefulStopOfItsRun(t *testing.T) {
	b := newBed(t)
	a := b.startAgent("--grace 1h", act("detach [ on TERM [ spawn [ say heir hold ] line exit 0 ] say saver hold ] detach [ report TERM say deaf hold ] say ready hold"))
	saver, deaf := a.pin("saver"), a.pin("deaf")
	stop := b.Start(testbed.Diewith(), "stop", "--only", itoa(saver.PID))
	heir := a.pin("heir")
	b.wantAlive(saver)
	a.Send("")
	b.wantSilentExit(stop.Finish(), 0)
	b.wantGone(saver, heir)

	b.wantPhrases(b.diewith("stop --only --grace 0 "+itoa(deaf.PID)).Stdout, "SIGKILL was needed")
	b.wantGone(deaf)
	b.wantAlive(a.ready[0])
}

func TestSpareRulesKeepWhatAJobStartedButNotTheJobThatIsNamed(t *testing.T) {
	b := newBed(t)
	a := b.startAgent(`--spare ^\S+\ssay.daemon`, act("detach [ launch-detached say build hold ] say ready hold", act("say daemon hold")...))
	daemon, build := a.pin("daemon"), a.pin("build")
	b.wantPhrases(b.diewith("stop --only "+itoa(build.PID)).Stdout, "spared 1 process")
	b.wantGone(build)
	b.wantAlive(daemon)
	b.wantSilentExit(b.diewith("stop --only "+itoa(daemon.PID)), 0)
	b.wantGone(daemon)
}

// withServer starts a job that alone holds descriptor 5, and another.
func withServer() []string {
	return shell(`"$1" 'setsid spawn [ say server hold ] say npm hold' & exec "$1" 'detach [ say other hold ] say ready hold' 5<&-`, testbed.Actor())
}

// anthropics/claude-code 43078
func TestAPortMeansItsJobInAScript(t *testing.T) {
	for _, flags := range []string{"--only", ""} {
		t.Run("stop "+flags, func(t *testing.T) {
			b := newBed(t)
			socket, port := b.listen()
			a := b.startAgent("", withServer(), socket)
			npm, server, other := a.pin("npm"), a.pin("server"), a.pin("other")
			b.wantSilentExit(b.diewith("stop "+flags+" --port "+port), 0)
			b.wantGone(npm, server)
			b.wantAlive(other, a.ready[0])
		})
	}
}

func TestStopFromInsideARunEndsOnlyTheOneJob(t *testing.T) {
	// The server has a session of its own, or is in the very job that runs the stop.
	for name, prefix := range map[string]string{"another job": "setsid", "the same job": ""} {
		t.Run(name, func(t *testing.T) {
			b := newBed(t)
			a := b.startAgent("", shell(`"$1" "$3 spawn [ say server hold ] say npm hold" & "$1" 'detach [ say other hold ] say ready hold' &
				read pid; "$2" stop "$pid"; echo "status $?"; read done`, testbed.Actor(), testbed.Diewith(), prefix))
			npm, server, other := a.pin("npm"), a.pin("server"), a.pin("other")
			a.Send(itoa(server.PID))
			b.wantPhrases(a.ExpectStdout("status"), "ended the job", "status 0")
			b.wantGone(npm, server)
			b.wantAlive(other, a.ready[0])
		})
	}
}

func TestStopFromInsideARunDoesNotSuggestEndingThatRun(t *testing.T) {
	b := newBed(t)
	a := b.startAgent("", shell(`"$1" 'say ready hold' & read go; "$2" stop --only $$ 2>&1; echo "status $?"; read done`, testbed.Actor(), testbed.Diewith()))
	a.Send("")
	b.wantPhrases(a.ExpectStdout("status"), "outside that run", "status 1")
	b.wantAlive(a.ready[0])
}

// own is the figures that add up.
type own struct {
	Processes int
	Memory    uint64 `json:"footprint_bytes"`
	Ports     []int
}

// part is a run or a job in ps --tree --json.
type part struct {
	ID, Command, Cwd string
	PID, Processes   int
	Memory           uint64   `json:"memory_bytes"`
	ParentID         string   `json:"parent_id"`
	RunIDs           []string `json:"run_ids"`
	Own              own
	Jobs             []part
}

func (b bed) parts(args string) (parts []part) {
	b.t.Helper()
	b.Check(json.Unmarshal([]byte(b.diewith("ps --tree --json "+args).Stdout), &parts))
	return parts
}

func (b bed) wantMatch(text, pattern string) {
	b.t.Helper()
	if !regexp.MustCompile(pattern).MatchString(text) {
		b.t.Errorf("nothing matches %s in:\n%s", pattern, text)
	}
}

func TestPsTreeGroupsARunByJob(t *testing.T) {
	b := newBed(t)
	socket, port := b.listen()
	a := b.startAgent("", withServer(), socket)
	npm, server, other := a.pin("npm"), a.pin("server"), a.pin("other")
	got := b.parts("")[0]
	if len(got.Jobs) != 2 || got.Own.Processes != 4 || got.Processes != 4 {
		t.Fatalf("the run is %+v", got)
	}
	if job := got.Jobs[0]; job.PID != npm.PID || job.Own.Processes != 2 || fmt.Sprint(job.Own.Ports) != "["+port+"]" || job.Own.Memory == 0 ||
		!strings.HasSuffix(job.Command, "say npm hold'") || !strings.HasSuffix(job.Cwd, b.Dir) || got.Jobs[1].PID != other.PID {
		t.Errorf("the jobs are %+v", got.Jobs)
	}
	b.wantMatch(b.diewith("ps --tree --name sh").Stdout, fmt.Sprintf(`^WHAT +PID +AGE +PROCESSES +MEMORY +CPU +PORTS +COMMAND
run %[1]s +%[2]d +\S+s +1 +[\d.]+M +[\d.]+s +- +actor 'detach .*'
│   in \S*%[3]s: actor \(%[2]d\)
├ job +%[4]d +\S+s +2 +[\d.]+M +[\d.]+s +%[5]s +actor 'setsid .*'
│     in \S*%[3]s: actor \(%[4]d\), actor \(%[6]d\)
└ job +%[7]d .*
 +in .*

1 run, 2 jobs: 4 processes, [\d.]+M
To end one job: diewith stop PID
$`, got.ID, got.PID, b.Dir, npm.PID, port, server.PID, other.PID))
}

func TestNestedRunsAreShownAndCountedOnce(t *testing.T) {
	b := newBed(t)
	a := b.startAgent("--name outer", act("nest [ times 3 [ spawn [ say worker hold ] ] hold ] say ready hold", wrap("--name inner")...))
	a.ExpectN("worker", 3)
	b.Eventually("the inner command is on record", func() bool { return b.onlyRow("ps --name inner").PID != 0 })
	parts := b.parts("")
	outer, inner := parts[0], parts[1]
	if inner.ParentID != outer.ID || outer.ParentID != "" || len(outer.Jobs) != 0 || outer.Own.Processes != 1 || inner.Own.Processes != 4 {
		t.Errorf("the runs are %+v", parts)
	}
	// The released fields take in the nested run with its diewith, and count shared pages again and again.
	onlyResident := usage.Check() != nil || testbed.ChosenModel() == testbed.OpenBSD
	if outer.Processes < 7 || outer.Memory <= inner.Memory || inner.Own.Memory == 0 || inner.Own.Memory >= inner.Memory && !onlyResident {
		t.Errorf("the runs are %+v", parts)
	}
	b.wantMatch(b.diewith("ps").Stdout, `outer .* \d+s +1 +[\d.]+M .*\n.* inner .* \d+s +4 +[\d.]+M`)
	b.wantMatch(b.diewith("ps --tree --name outer").Stdout, `COMMAND\nrun `+outer.ID+`.*\n.*\n└ run `+inner.ID+`.*\n.*\n\n2 runs: 5 processes, `)
	b.wantMatch(b.diewith("ps --tree --name inner").Stdout, `COMMAND\nrun `+inner.ID+`.*\n.*\n\n1 run: 4 processes, `)
}
