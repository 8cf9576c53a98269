package testbed

import (
	"os/exec"
	"sync"
	"testing"
)

func withOwnProc(args ...string) []string {
	return Shell(`mount -t proc proc /proc && exec "$@"`, args...)
}

var namespacesWork = sync.OnceValue(func() error {
	args := withOwnProc("true")
	probe := exec.Command(args[0], args[1:]...)
	probe.SysProcAttr = NewNamespace()
	return probe.Run()
})

// PID1Command is Command for the PID 1 of a new namespace, which has a /proc of
// its own. It skips the test where there can be none.
func (b *Bed) PID1Command(t testing.TB, args ...string) *exec.Cmd {
	t.Helper()
	if err := namespacesWork(); err != nil {
		Unavailable(t, "needs a PID namespace: %v", err)
	}
	cmd := b.Command(withOwnProc(args...)...)
	cmd.SysProcAttr = NewNamespace()
	return cmd
}
