package hosts

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/diewith/diewith/test/testbed"
)

func TestReraiseDiesOfTheCommandsSignalAfterCleaningUp(t *testing.T) {
	for _, sig := range []syscall.Signal{syscall.SIGKILL, syscall.SIGSEGV, syscall.SIGTERM, syscall.SIGUSR1, syscall.SIGABRT} {
		t.Run(sig.String(), func(t *testing.T) {
			b := newBed(t)
			command := shell(fmt.Sprintf(`ulimit -c 0; "$@" & read line; kill -%d $$`, sig), act("say ready hold")...)
			p := b.Start(shell(`ulimit -c "$(ulimit -H -c)"; exec "$@"`, wrap("--reraise", command...)...)...)
			leaked := b.Pin(p.Expect("ready").PID)
			p.Send("")
			got := p.Wait()
			if cores, _ := filepath.Glob(b.Dir + "/core*"); got.Signal != sig || !leaked.Gone() || len(cores) > 0 || strings.Contains(got.Stderr, "goroutine") {
				t.Errorf("got %+v, and the core files %v", got, cores)
			}
		})
	}
}

func TestReraiseLeavesAnExitAndAnAcceptedSignalAlone(t *testing.T) {
	b := newBed(t)
	b.WantSilentExit(b.Run(wrap("--reraise", shell("exit 139")...)...), 139)
	b.WantSilentExit(b.Run(wrap("--reraise --ok-exit 143", shell("kill $$")...)...), 0)
}

func TestTimeoutBeginsTheOrdinaryStop(t *testing.T) {
	b := newBed(t)
	w := startWatched(t, b, "--timeout 300ms --reraise", shell(`trap 'exit 0' TERM; sleep 30 & wait`)...)
	w.next("start")
	if got := w.last("done").ending(); got != "code 0 timeout" && got != "signal 15 timeout" {
		t.Errorf("done says %s", got)
	}
	b.WantExit(w.Finish(), 124, "timed out after 300ms")
	b.WantExit(b.Run(wrap("--timeout 50ms --wait-all", shell("sleep 30 & exit 0")...)...), 124)
	b.WantSilentExit(b.Run(wrap("--timeout 1h", shell("exit 4")...)...), 4)
	b.WantSilentExit(b.Run(wrap("--timeout 0", shell("sleep 0.05; exit 4")...)...), 4)
}

// nextest-rs/nextest 624
func TestLeakIsNamedAndFailsTheStep(t *testing.T) {
	for name, c := range map[string]struct {
		flags  string
		status int
		want   int
	}{
		"no flag": {"", 0, 0}, "flag": {"--fail-on-leak", 0, 123}, "quiet": {"--fail-on-leak -q", 0, 123}, "failure": {"--fail-on-leak", 4, 4},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBed(t)
			p := b.Start(wrap(c.flags, act(fmt.Sprint("detach [ say ready hold ] line exit ", c.status))...)...)
			server := p.Expect("ready")
			p.Send("")
			b.WantExit(p.Finish(), c.want, fmt.Sprintf("1 process: actor (%d)", server.PID))
		})
	}
}

func TestFiltersAndSparedProcessesAreNoLeak(t *testing.T) {
	b := newBed(t)
	p := b.Start(wrap("--fail-on-leak --spare-detached", act("detach [ say ready mute hold ] line")...)...)
	p.Expect("ready")
	p.Send("")
	b.WantSilentExit(p.Wait(), 0)
	testbed.OnlyLinux(t)
	b.WantSilentExit(b.Run(wrap("--fail-on-leak", testbed.RequireTool(t, "bash"), "-c", "echo last > >(sleep 0.1; cat >log)")...), 0)
	b.WantFile("log", "last\n")
}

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

func TestOnStopHasADeadline(t *testing.T) {
	b := newBed(t)
	b.WantExit(b.Run(onStop("sleep 600", "true")...), 0, "ended after 10s")
}

func TestOnStopIsNotRepeatedWhenTheKeeperIsKilledDuringIt(t *testing.T) {
	b := newBed(t)
	p := b.Start(onStop("echo ran >>log; echo running >&2; sleep 60", "true")...)
	p.ExpectStderr("running")
	b.Pin(p.PID).Keeper().Signal(syscall.SIGKILL)
	b.WantExit(p.Finish(), 0)
	b.WantFile("log", "ran\n")
}
