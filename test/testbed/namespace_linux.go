package testbed

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/diewith/diewith/internal/sys/contain"
)

const namespaceVariable = "TESTBED_IN_NAMESPACE"

// NewNamespace returns the attributes that make a child the PID 1 and the root
// of new PID and mount namespaces. It must mount /proc for itself.
func NewNamespace() *syscall.SysProcAttr {
	attr := &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWPID, Unshareflags: syscall.CLONE_NEWNS, Setsid: true}
	if os.Geteuid() != 0 {
		attr.Cloneflags |= syscall.CLONE_NEWUSER
		attr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}}
		attr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}}
	}
	return attr
}

func mountProc() error { return contain.EnterNamespace() }

// InNamespace reports whether this process is in a namespace from Isolated.
func InNamespace() bool { return os.Getenv(namespaceVariable) != "" }

// selfCommand returns this program with other arguments, set to begin Supervise afresh.
func selfCommand(args ...string) *exec.Cmd {
	cmd := exec.Command("/proc/self/exe", args...)
	cmd.Args[0] = os.Args[0]
	cmd.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, supervisedVariable+"=") })
	return cmd
}

// Isolated returns this program with other arguments, set to run under
// Supervise in PID and mount namespaces of its own, which end with us.
func Isolated(args ...string) *exec.Cmd {
	cmd := selfCommand(args...)
	cmd.Env = append(cmd.Env, namespaceVariable+"=1")
	cmd.SysProcAttr = NewNamespace()
	cmd.SysProcAttr.Pdeathsig = syscall.SIGKILL
	return cmd
}

// InOwnNamespace is for a test that must be alone: one that chooses PIDs, mounts
// something, or could harm others. Unlike Main's namespaces, these are never done
// without, no other subtest shares them, and any user is their root.
//
// It reports whether the test is in them. If not, it runs the test there and returns
// false, and the caller returns.
func InOwnNamespace(t *testing.T) bool {
	t.Helper()
	if InNamespace() {
		return true
	}
	Diewith() // built out here, where a failure is easier to read
	Actor()
	pattern := "^" + strings.ReplaceAll(regexp.QuoteMeta(t.Name()), "/", "$/^") + "$"
	args := []string{"-test.run", pattern, "-test.v", "-test.timeout", "5m"}
	if testing.Short() {
		args = append(args, "-test.short")
	}
	output, err := Isolated(args...).CombinedOutput()
	for tries := 1; tries < reuseTries && bytes.Contains(output, []byte(notReused)); tries++ {
		output, err = Isolated(args...).CombinedOutput()
	}
	_, ran := errors.AsType[*exec.ExitError](err)
	switch {
	case err != nil && !ran:
		Unavailable(t, "needs a PID namespace: %v", err)
	case err == nil && bytes.Contains(output, []byte("--- SKIP: "+t.Name()+" ")):
		t.Skipf("in its namespace:\n%s", output)
	case err != nil || !bytes.Contains(output, []byte("--- PASS: "+t.Name()+" ")):
		t.Errorf("in its namespace: %v\n%s", err, output)
	default:
		t.Logf("in its namespace:\n%s", output)
	}
	return false
}
