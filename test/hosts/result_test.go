package hosts

import (
	"fmt"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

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

func TestLeakIsListedOnce(t *testing.T) {
	for _, flags := range []string{"", "--fail-on-leak", "--fail-on-leak -q", "--fail-on-leak -v", "--fail-on-leak --log log"} {
		t.Run(flags, func(t *testing.T) {
			b := newBed(t)
			p := b.Start(wrap(flags, act("detach [ say ready hold ] line")...)...)
			leaked := fmt.Sprintf("actor (%d)", p.Expect("ready").PID)
			p.Send("")
			if got := p.Finish().Stderr; strings.Count(got, leaked) != 1 {
				t.Errorf("%s is not named once:\n%s", leaked, got)
			}
		})
	}
}

// mngr 1409
func TestWhatExitsUnaidedWithin100msIsNoLeak(t *testing.T) {
	b := newBed(t)
	// A busy machine can make the sleep late, but cannot make diewith early.
	began := time.Now()
	got := b.Run(wrap("--fail-on-leak", shell("sleep 0.02 >/dev/null &")...)...)
	if took := time.Since(began); took < 100*time.Millisecond {
		b.WantSilentExit(got, 0)
	}
	began = time.Now()
	b.WantExit(b.Run(wrap("--fail-on-leak --grace 0", shell("sleep 60 >/dev/null &")...)...), 123)
	if took := time.Since(began); took < 100*time.Millisecond {
		t.Errorf("a process was called a leak after %v", took)
	}
}
