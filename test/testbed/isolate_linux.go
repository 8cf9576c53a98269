package testbed

import (
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"reflect"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/diewith/diewith/internal/sys/contain"
)

const (
	// shareVariable has the tests run in the namespace that they were started in.
	shareVariable = "TESTBED_SHARE"
	// gateName is a test of our own that holds back a parallel test until its turn.
	gateName = "TestbedGate"
	// wantsToShare in a test's output has it begun again, with no namespace.
	wantsToShare = "it needs the machine's own PID namespace"
)

// ShareNamespace is the way out for a test that cannot run in a PID namespace of its
// own. A top-level test calls it first of all.
func ShareNamespace(t *testing.T, why string) {
	t.Helper()
	if os.Getenv(testVariable) != "" && os.Getenv(shareVariable) == "" {
		t.Skipf("%s: %s", wantsToShare, why)
	}
}

// isolateTests has each top-level test run in a process and a PID namespace of its own.
func isolateTests(m *testing.M) {
	// Package testing has no hook around a test, so this changes its list of them.
	tests := (*[]testing.InternalTest)(reflect.ValueOf(m).Elem().FieldByName("tests").Addr().UnsafePointer())
	switch name := os.Getenv(testVariable); {
	case InNamespace():
	case name != "":
		*tests = slices.DeleteFunc(*tests, func(test testing.InternalTest) bool { return test.Name != name })
		// A test that calls Parallel goes on only once those after it have returned.
		*tests = append(*tests, testing.InternalTest{Name: gateName, F: func(*testing.T) { _, _ = io.Copy(io.Discard, os.Stdin) }})
	case os.Getenv(shareVariable) == "" && ChosenModel() == NoModel && namespacesWork() == nil:
		for i := range *tests {
			(*tests)[i].F = runIsolated
		}
	}
}

// runIsolated stands in for the test of the same name.
func runIsolated(t *testing.T) {
	m := &mirror{top: t}
	cmd := commandFor(t)
	contain.Unshare(cmd.SysProcAttr) // unlike NewNamespace, this leaves an ordinary user ordinary
	verdict := m.follow(cmd)
	if verdict == skipped && m.wantsToShare {
		cmd = commandFor(t)
		cmd.Env = append(cmd.Env, shareVariable+"=1")
		verdict = m.follow(cmd)
	}
	verdict.apply(t)
}

// commandFor returns this program, set to run one top-level test with our own flags.
func commandFor(t *testing.T) *exec.Cmd {
	t.Helper()
	var args []string
	flag.Visit(func(f *flag.Flag) {
		ours := []string{"test.run", "test.skip", "test.short", "test.parallel", "test.failfast", "test.fullpath", "test.gocoverdir"}
		if value := f.Value.String(); slices.Contains(ours, f.Name) || !strings.HasPrefix(f.Name, "test.") {
			if f.Name == "test.run" && value != "" {
				value += "|^" + gateName + "$"
			}
			args = append(args, "-"+f.Name+"="+value)
		}
	})
	if deadline, has := t.Deadline(); has { // it must time out first, to show where it hangs
		args = append(args, fmt.Sprint("-test.timeout=", max(time.Until(deadline)*19/20, time.Millisecond)))
	}
	cmd := selfCommand(append(args, "-test.v=test2json")...)
	cmd.Env = append(cmd.Env, testVariable+"="+t.Name())
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGTERM}
	return cmd
}
