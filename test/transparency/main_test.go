package transparency

import (
	"slices"
	"syscall"
	"testing"

	"github.com/diewith/diewith/test/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

var (
	wrap  = testbed.Wrap
	act   = testbed.Act
	shell = testbed.Shell
)

// Scripts for the actor.
const (
	obedient = "on TERM [ say asked exit 0 ] say ready hold"
	stubborn = "report TERM say ready hold"
	// answering is a command for wantRunning.
	answering = "report USR2 " + obedient
)

// newBed also makes the test parallel.
func newBed(t *testing.T) *testbed.Bed {
	t.Helper()
	t.Parallel()
	return testbed.New(t)
}

// forEach runs a parallel subtest for each case.
func forEach[Case any](t *testing.T, cases map[string]Case, test func(t *testing.T, b *testbed.Bed, c Case)) {
	t.Helper()
	t.Parallel()
	for name, c := range cases {
		t.Run(name, func(t *testing.T) { test(t, newBed(t), c) })
	}
}

// frontOf returns the diewith that the launcher started, given a report from its command.
func frontOf(b *testbed.Bed, command testbed.Report) testbed.Pinned {
	return b.Pin(b.Pin(command.PPID).PPID)
}

// roundTrip sends SIGUSR2 and waits for the command to report it, twice. Whatever
// diewith had to handle before has been handled by then.
func roundTrip(p *testbed.Process, to testbed.Pinned) {
	for range 2 {
		to.Signal(syscall.SIGUSR2)
		p.Expect("got-USR2")
	}
}

// wantRunning checks that no stop has begun for a command that plays answering.
func wantRunning(t *testing.T, p *testbed.Process, front testbed.Pinned) {
	t.Helper()
	roundTrip(p, front)
	if slices.Contains(p.Reports(), "asked") {
		t.Errorf("a stop has begun%s", p)
	}
}

// killAtEnd is for a process that may be stopped, and so unable to exit with the test.
func killAtEnd(t *testing.T, processes ...testbed.Pinned) {
	t.Cleanup(func() {
		for _, process := range processes {
			process.Signal(syscall.SIGKILL)
		}
	})
}
