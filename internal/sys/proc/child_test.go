//go:build linux || darwin || freebsd || openbsd || netbsd

package proc

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

const roleVariable = "PROC_TEST_ROLE"

// roles are what the test binary does in place of the tests when run as a child.
var roles = map[string]func(){"idle": idle}

func TestMain(m *testing.M) {
	if role := os.Getenv(roleVariable); role != "" {
		roles[role]()
		os.Exit(0)
	}
	os.Exit(m.Run())
}

// idle says that it is ready, and lives until its input is closed.
func idle() {
	_, _ = os.Stdout.WriteString("\n")
	_, _ = io.Copy(io.Discard, os.Stdin)
}

func command(t *testing.T, role string, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.Command(must(os.Executable())(t), args...)
	cmd.Env = []string{roleVariable + "=" + role}
	return cmd
}

// commandNamed runs a copy of the binary, since not every kernel names a
// process after a link.
func commandNamed(t *testing.T, name string) *exec.Cmd {
	t.Helper()
	cmd := command(t, "idle")
	program := must(os.ReadFile(cmd.Path))(t)
	cmd.Path = filepath.Join(t.TempDir(), name)
	check(t, os.WriteFile(cmd.Path, program, 0o700))
	return cmd
}

// start returns once the child is ready, and reaps it when the test ends.
func start(t *testing.T, cmd *exec.Cmd) (pid int) {
	t.Helper()
	must(cmd.StdinPipe())(t)
	ready := must(cmd.StdoutPipe())(t)
	check(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	must(ready.Read(make([]byte, 1)))(t)
	return cmd.Process.Pid
}

// eventually waits for a state that the kernel announces by no portable event.
func eventually(t *testing.T, what string, reached func() bool) {
	t.Helper()
	tick, deadline := time.Tick(time.Millisecond), time.After(time.Minute)
	for !reached() {
		select {
		case <-tick:
		case <-deadline:
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// unavailable skips a test that this machine cannot run, except in CI.
func unavailable(t *testing.T, reason string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatal(reason)
	}
	t.Skip(reason)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		check(t, err)
		return value
	}
}
