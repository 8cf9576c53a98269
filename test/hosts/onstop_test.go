package hosts

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/diewith/diewith/test/testbed"
)

func onStop(hook string, command ...string) []string {
	return slices.Concat([]string{testbed.Diewith(), "--on-stop", hook, "--"}, command)
}

// anthropics/claude-code 29058
func TestOnStopRunsOnceHoweverTheRunEnds(t *testing.T) {
	for name, end := range map[string]func(p *testbed.Process, launcher, front testbed.Pinned){
		"exit":            func(p *testbed.Process, _, _ testbed.Pinned) { p.Send("") },
		"SIGTERM":         func(_ *testbed.Process, _, front testbed.Pinned) { front.Signal(syscall.SIGTERM) },
		"launcher killed": func(_ *testbed.Process, launcher, _ testbed.Pinned) { launcher.Signal(syscall.SIGKILL) },
		"front killed":    func(_ *testbed.Process, _, front testbed.Pinned) { front.Signal(syscall.SIGKILL) },
		"keeper killed":   func(_ *testbed.Process, _, front testbed.Pinned) { front.Keeper().Signal(syscall.SIGKILL) },
	} {
		t.Run(name, func(t *testing.T) {
			b := newBed(t)
			b.Env = append(b.Env, "WORD=removed")
			// The nested run must not run it too.
			p := b.Start(act("launch wait", onStop(`kill -0 "$(cat pid)" 2>/dev/null && ps -o stat= -p "$(cat pid)" | grep -qv Z || echo $WORD | tee -a log`, wrap("", act("say ready line")...)...)...)...)
			b.WriteFile("pid", strconv.Itoa(p.Expect("ready").PID), 0o644)
			end(p, b.Pin(p.PID), b.Pin(p.Expect("launched").PID))
			if got := p.Finish(); got.Stdout != "" || !strings.Contains(got.Stderr, "removed\n") {
				t.Errorf("got %+v", got)
			}
			b.WantFile("log", "removed\n")
		})
	}
}

func TestOnStopLeavesNothingAndItsFailureIsAWarning(t *testing.T) {
	b := newBed(t)
	b.WantExit(b.Run(onStop("sleep 60 & exit 3", shell("exit 4")...)...), 4, "--on-stop command failed", "status 3")
	b.WantExit(b.Run(onStop(": >ran", "/no/such")...), 127)
	if _, err := os.Stat(b.Dir + "/ran"); err == nil || len(b.Records()) > 0 {
		t.Errorf("it ran for a command that never started, or left the records %v", b.Records())
	}
}

func TestOnStopIsNotRepeatedWhenTheKeeperIsKilledDuringIt(t *testing.T) {
	b := newBed(t)
	p := b.Start(onStop("echo ran >>log; echo running >&2; sleep 60", "true")...)
	p.ExpectStderr("running")
	b.Pin(p.PID).Keeper().Signal(syscall.SIGKILL)
	b.WantExit(p.Finish(), 0)
	b.WantFile("log", "ran\n")
}

// slowHook reports when it starts, and finishes after every grace period below,
// and the draining that follows.
const slowHook = "echo running >&2; sleep 1.5; echo ran >>log"

func TestOnStopFinishesWhoeverStopsTheRun(t *testing.T) {
	type stopper struct{ outer, subcommand string }
	// It has no handler, so the kernel settles its status as SIGTERM is sent. The actor has
	// Go's, which would race the SIGKILL of a short grace period.
	obedient := shell("echo ready $$ $PPID >&3; read line")
	for name, c := range map[string]stopper{
		"stop":                   {subcommand: "stop --grace 100ms web"},
		"sweep":                  {subcommand: "sweep --active --all --grace 0"},
		"an outer run":           {outer: "--grace 400ms"},
		"an outer run, at once":  {outer: "--grace 400ms --order all"},
		"an outer run, a cgroup": {outer: "--grace 400ms --contain cgroup"},
	} {
		for tree, command := range map[string][]string{"obedient": obedient, "stubborn": act("ignore TERM " + server), "gone": act("say ready")} {
			t.Run(name+"/"+tree, func(t *testing.T) {
				b := newBed(t)
				if strings.Contains(c.outer, "cgroup") {
					testbed.OnlyNative(t)
					if b.Run(wrap(c.outer, "true")...).Code != 0 {
						testbed.Unavailable(t, "needs a cgroup to write to")
					}
				}
				run := slices.Insert(onStop(slowHook, command...), 1, "--name=web", "--grace=1h")
				if c.outer != "" {
					run = wrap(c.outer, run...)
				}
				p := b.Start(run...)
				p.Expect("ready")
				if tree == "gone" {
					p.ExpectStderr("running")
				}
				if c.outer != "" {
					p.Signal(syscall.SIGTERM)
				} else {
					b.WantExit(b.Run(append([]string{testbed.Diewith()}, strings.Fields(c.subcommand)...)...), 0)
					b.WantFile("log", "ran\n")
				}
				b.WantExit(p.Finish(), map[string]int{"obedient": 143, "stubborn": 137, "gone": 0}[tree])
				b.WantFile("log", "ran\n")
				if len(b.Records()) > 0 {
					t.Errorf("the records %v are left", b.Records())
				}
			})
		}
	}
}

func TestOnStopFinishesWhenAnOuterRunIsTerminatedAndThenKilled(t *testing.T) {
	b := newBed(t)
	p := b.Start(wrap("--grace 1h --order all", onStop(slowHook, act("report TERM "+server)...)...)...)
	p.Expect("ready")
	p.Signal(syscall.SIGTERM)
	p.Expect("got-TERM")
	p.Signal(syscall.SIGKILL)
	p.Finish()
	b.WantFile("log", "ran\n")
}

// In a fork storm the outer run itself stops a nested front, if its keeper has no name yet.
func TestOuterRunDoesNotWaitForAFrontThatIsStopped(t *testing.T) {
	b := newBed(t)
	const hook = "echo running >&2; until [ -e finish ]; do sleep 0.05; done; echo ran >>log"
	p := b.Start(wrap("--grace 0", onStop(hook, act("say ready")...)...)...)
	front := b.Pin(b.Pin(p.Expect("ready").PPID).PPID)
	p.ExpectStderr("running")
	p.Signal(syscall.SIGTERM)
	for range 10 { // more than once, as the stop signal comes with a SIGCONT
		front.Signal(syscall.SIGSTOP)
		front.AwaitStopped(false)
	}
	b.WriteFile("finish", "", 0o644)
	p.Finish()
	b.WantFile("log", "ran\n")
}

func TestStoppedFrontLosesNoResultAndHoldsUpNothing(t *testing.T) {
	b := newBed(t)
	// Below a shell, diewith mirrors its command's stops, each with a message.
	run := slices.Insert(onStop("echo ran >>log", act("say ready line exit 7")...), 1, "--status-fd=5")
	p := b.Start(shell(`"$@" 5>status; exit $?`, run...)...)
	command := b.Pin(p.Expect("ready").PID)
	keeper := b.Pin(command.PPID)
	front := b.Pin(keeper.PPID)
	defer front.Signal(syscall.SIGCONT)
	front.Signal(syscall.SIGSTOP)
	front.AwaitStopped(true)
	for range 400 {
		// The portable variant wakes its front, which can pass the last SIGCONT on late.
		b.Eventually("the command stops", func() bool {
			command.Signal(syscall.SIGSTOP)
			return b.Pin(command.PID).Stopped
		})
		command.Signal(syscall.SIGCONT)
	}
	p.Send("")
	keeper.AwaitGone()
	front.Signal(syscall.SIGCONT)
	b.WantSilentExit(p.Finish(), 7)
	b.WantFile("log", "ran\n")
	if status, err := os.ReadFile(b.Dir + "/status"); strings.Count(string(status), `"done"`) != 1 {
		t.Errorf("the status is %s (%v), want one done event", status, err)
	}
}
