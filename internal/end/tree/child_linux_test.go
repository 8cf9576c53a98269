package tree_test

import (
	"syscall"
	"testing"

	"github.com/diewith/diewith/internal/end/result"
	"github.com/diewith/diewith/internal/end/tree"
	"github.com/diewith/diewith/test/testbed"
)

// Reap takes any child's status, so these tests must not be parallel.

func spawn(t *testing.T, script string) (*tree.Child, testbed.Pinned) {
	t.Helper()
	pid, err := syscall.ForkExec("/bin/sh", testbed.Shell(script), &syscall.ProcAttr{Sys: &syscall.SysProcAttr{Setpgid: true}})
	b := testbed.New(t)
	b.Check(err)
	pinned := b.Pin(pid)
	return tree.Spawned(pinned.Info), pinned
}

func nextChange(t *testing.T) (change tree.Change) {
	t.Helper()
	testbed.New(t).Eventually("a child changes", func() bool {
		change, _ = tree.Reap()
		return change.PID != 0
	})
	return change
}

func TestEachChildIsReapedWithItsOwnStatus(t *testing.T) {
	living, pinned := spawn(t, "exec sleep 60")
	var exited []*tree.Child
	for _, script := range []string{"exit 1", "exit 2", "exit 3"} {
		child, zombie := spawn(t, script)
		zombie.AwaitGone()
		exited = append(exited, child)
	}
	for range exited {
		nextChange(t)
	}
	for i, child := range exited {
		if child.Status().Code() != i+1 || living.Exited() {
			t.Errorf("child %d has the status %+v, and the living one %+v", i, child.Status(), living.Status())
		}
	}
	pinned.Signal(syscall.SIGKILL)
	if nextChange(t).Child != living {
		t.Error("the last child was not reaped")
	}
}

func TestReapedChildIsNeverSignalledThoughItsPIDIsInUse(t *testing.T) {
	if !testbed.InOwnNamespace(t) {
		return
	}
	child, old := spawn(t, "exit 0")
	member := child.Member()
	nextChange(t)
	testbed.OfferPID(t, old.PID)
	successor, stranger := spawn(t, "kill -STOP $$")
	defer successor.Wait()
	defer stranger.Signal(syscall.SIGKILL)
	testbed.NeedPID(t, stranger.PID, old.PID)
	wantRefused(t, member)
	if child.Member() != nil || child.SignalGroup(0) {
		t.Error("the reaped child can still be signalled")
	}
}

func TestStatusIsAnnouncedWhileThePIDIsReserved(t *testing.T) {
	for script, code := range map[string]int{"exit 7": 7, "kill -USR1 $$": 128 + int(syscall.SIGUSR1)} {
		child, pinned := spawn(t, "kill -STOP $$; "+script)
		var announced result.Status
		child.BeforeReap = func(status result.Status) {
			if child.SignalGroup(0) {
				announced = status
			}
		}
		if change := nextChange(t); change.Child != child || change.StopSignal() != syscall.SIGSTOP {
			t.Errorf("the first change is %+v", change)
		}
		pinned.Signal(syscall.SIGCONT)
		for !nextChange(t).Exited() {
			continue
		}
		if announced != child.Status() || announced.Code() != code {
			t.Errorf("%s: announced %+v, then reaped %+v", script, announced, child.Status())
		}
	}
}
