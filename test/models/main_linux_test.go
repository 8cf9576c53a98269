package models

import (
	"os"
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

// newBed also makes the test parallel.
func newBed(t *testing.T) *testbed.Bed {
	t.Helper()
	t.Parallel()
	return testbed.New(t)
}

// requireForkHints skips a test of what only a subreaper or kqueue can do.
func requireForkHints(t *testing.T) {
	t.Helper()
	if testbed.ChosenModel() == testbed.NoModel {
		testbed.OnlyNative(t)
	} else if namespace, _ := os.Readlink("/proc/self/ns/pid"); namespace != "pid:[4026531836]" {
		testbed.Unavailable(t, "the models hear of forks only in the machine's own PID namespace")
	}
}

// requireLineage skips a test of what only a subreaper or macOS can do.
func requireLineage(t *testing.T) {
	t.Helper()
	requireForkHints(t)
	testbed.KernelLimit(t, "an orphan does not name the parent that forked it", testbed.OpenBSD)
}

// pin pins a process that the test must end itself if diewith does not.
func pin(t *testing.T, b *testbed.Bed, report testbed.Report) testbed.Pinned {
	t.Helper()
	process := b.Pin(report.PID)
	t.Cleanup(func() { process.Signal(syscall.SIGKILL) })
	return process
}

// awaitProgram waits until a process has become that program.
func awaitProgram(b *testbed.Bed, process testbed.Pinned, name string) {
	b.Eventually("it becomes "+name, func() bool { return b.Pin(process.PID).Name == name })
}

// unseen runs work while the run's keeper is stopped, so that no scan sees it.
func unseen(front testbed.Pinned, work func()) {
	// The front goes first, as it would continue its keeper.
	for _, process := range []testbed.Pinned{front, front.Keeper()} {
		process.Signal(syscall.SIGSTOP)
		process.AwaitStopped(true)
		defer process.Signal(syscall.SIGCONT)
	}
	work()
}

func wantGone(t *testing.T, process testbed.Pinned) {
	t.Helper()
	if !process.Gone() {
		t.Errorf("process %d outlived the run", process.PID)
	}
}

func wantAlive(t *testing.T, process testbed.Pinned) {
	t.Helper()
	if process.Gone() {
		t.Errorf("process %d was ended", process.PID)
	}
}
