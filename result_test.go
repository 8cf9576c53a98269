//go:build linux || darwin || freebsd || openbsd || netbsd

package diewith_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"github.com/diewith/diewith"
)

func TestStartFailsAsCmdStartWould(t *testing.T) {
	h := newHost(t)
	script := h.WriteFile("no-shebang", "exit 0\n", 0o755)
	for _, c := range [][2]string{{"/no/such"}, {"/etc/passwd"}, {h.Dir}, {script}, {"/bin/sh", "/no/such/directory"}} {
		plain, wrapped := exec.Command(c[0]), exec.Command(c[0])
		plain.Dir, wrapped.Dir = c[1], c[1]
		want, got := plain.Start(), diewith.Start(wrapped, diewith.Options{})
		if got == nil || got.Error() != want.Error() || !errors.Is(got, errors.Unwrap(want)) || wrapped.Process != nil {
			t.Errorf("got %v, want %v", got, want)
		}
	}
	if _, err := h.Group.Start(exec.Command("/no/such"), diewith.Options{}); !errors.Is(err, os.ErrNotExist) || len(h.List()) != 0 {
		t.Errorf("a group gave %v, and has %v", err, h.List())
	}
}

func TestCancelledRunReturnsOnlyWhenTheTreeIsGone(t *testing.T) {
	h := newHost(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", `(trap '' TERM; exec sh -c 'echo $$; exec sleep 30') & wait`)
	out, err := cmd.StdoutPipe()
	h.Check(err)
	h.Check(diewith.Wrap(cmd, diewith.Options{Grace: 300 * time.Millisecond}))
	h.Check(cmd.Start())
	var pid int
	_, err = fmt.Fscan(out, &pid)
	h.Check(err)
	stubborn := h.Pin(pid)
	cancel()
	if cmd.Wait() == nil || !stubborn.Gone() {
		t.Error("Wait returned no error, or before the tree was gone")
	}
}

func TestProcessGivesThePIDAndTheResultAndCanLogElsewhere(t *testing.T) {
	h := newHost(t)
	var stdout, stderr bytes.Buffer
	cmd := exec.Command("/bin/sh", "-c", `ulimit -c 0; sleep 30 & echo $$; kill -SEGV $$`)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	p, err := h.Group.Start(cmd, diewith.Options{LogFile: h.Dir + "/log"})
	h.Check(err)
	got := p.Result()
	if got.Signal != syscall.SIGSEGV || got.Code != -1 || got.Reason != "command" || len(got.Ended) != 1 || stdout.String() != fmt.Sprintln(p.CommandPID()) {
		t.Errorf("got %+v for process %d; stdout has %q", got, p.CommandPID(), &stdout)
	}
	if log, _ := os.ReadFile(h.Dir + "/log"); stderr.Len() > 0 || !bytes.Contains(log, []byte("SIGSEGV")) {
		t.Errorf("stderr has %q, and the log %q", &stderr, log)
	}
}
