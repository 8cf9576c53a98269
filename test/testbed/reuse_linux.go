package testbed

import (
	"os"
	"os/exec"
	"strconv"
	"testing"
	"time"

	"github.com/diewith/diewith/internal/sys/proc"
)

// notReused in a test's output has InOwnNamespace begin it again, in a new
// namespace, up to reuseTries times in all.
const (
	notReused  = "the PID was not handed out again"
	reuseTries = 5
)

// OfferPID makes a free PID the next one that the test's own namespace hands out.
func OfferPID(t *testing.T, pid int) {
	t.Helper()
	if !InNamespace() {
		t.Fatal("only a test in its own namespace may choose PIDs")
	}
	if err := os.WriteFile("/proc/sys/kernel/ns_last_pid", []byte(strconv.Itoa(pid-1)), 0); err != nil {
		t.Fatal(err)
	}
}

// NeedPID ends the test unless the intended process got the offered PID. The Go
// runtime can start a thread at any moment, which takes the number and keeps it,
// so the test is then begun again. One that has failed already stays failed.
func NeedPID(t *testing.T, got, offered int) {
	t.Helper()
	switch {
	case got == offered:
	case t.Failed():
		t.FailNow()
	default:
		t.Fatalf("%s: offered %d, got %d", notReused, offered, got)
	}
}

// ReuseWithinTick returns a process that has exited, and a living one that has both its
// PID and its start time. It skips the test on a kernel that cannot tell the two apart.
func (b *Bed) ReuseWithinTick(t *testing.T) (old proc.Identity, successor Pinned) {
	t.Helper()
	if b.Pin(os.Getpid()).Serial == 0 {
		t.Skip("needs a kernel with pidfs")
	}
	for deadline := time.Now().Add(b.Patience); time.Now().Before(deadline); {
		cmd := exec.Command("sleep", "600")
		b.Check(cmd.Start())
		end := func() { _, _ = cmd.Process.Kill(), cmd.Wait() }
		successor = b.Pin(cmd.Process.Pid)
		if successor.PID == old.PID && successor.Birth == old.Birth {
			t.Cleanup(end)
			return old, successor
		}
		end()
		old = successor.Identity
		OfferPID(t, old.PID)
	}
	t.Fatal("no PID was handed out twice within one tick")
	return old, successor
}
