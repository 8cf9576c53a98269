package watch_test

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/end/result"
	"github.com/diewith/diewith/internal/end/watch"
	"github.com/diewith/diewith/test/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

func start(t *testing.T, options watch.Options) *watch.Set {
	t.Helper()
	plan, err := watch.Resolve(options)
	if err != nil {
		t.Fatal(err)
	}
	set, err := watch.Start(plan, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		for _, target := range plan.Targets {
			_ = syscall.Close(target.Handle)
		}
	})
	return set
}

func TestOnlyAnExitIsADeath(t *testing.T) {
	for _, backend := range []watch.Backend{watch.Auto, watch.Poll} {
		b := testbed.New(t)
		other := b.Pin(b.Start(testbed.Act("say ready hold")...).Expect("ready").PID)
		set := start(t, watch.Options{NoParent: true, Others: []int{other.PID}, Backend: backend})
		other.Signal(syscall.SIGSTOP)
		other.AwaitStopped(true)
		// A wake-up with no death behind it.
		if dead, found := set.Poll([]unix.PollFd{{Revents: unix.POLLIN}}); found {
			t.Errorf("%q: %s is taken for dead", backend, dead)
		}
		other.Signal(syscall.SIGKILL)
		b.Eventually("the death is seen", func() bool {
			dead, found := set.Check()
			return found && dead.Cause().Reason == result.Watched
		})
	}
}

// drifted watches a process that was pinned with a wrong start time.
func drifted(t *testing.T, pid int, role watch.Role) *watch.Set {
	t.Helper()
	b := testbed.New(t)
	pin := fmt.Sprintf("%d:%d:0:0:true,,", pid, b.Pin(pid).Birth+5)
	set, err := watch.Start(watch.Plan{
		Backend: watch.Poll, PollInterval: time.Second, Child: os.Getpid(), Targets: []watch.Target{{PID: pid, Role: role, Handle: -1, Pin: pin}},
	}, nil)
	b.Check(err)
	return set
}

func TestAncestorIsAliveWhateverItsStartTimeReads(t *testing.T) {
	b := testbed.New(t)
	if dead, found := drifted(t, os.Getppid(), watch.Ancestor).Check(); found {
		t.Errorf("%s is taken for dead", dead)
	}
	if _, found := drifted(t, b.Start(testbed.Act("hold")...).PID, watch.Other).Check(); !found {
		t.Error("a process with another start time is taken for the watched one")
	}
}

func TestCreateTimeCountsOnlyAgainstANonAncestor(t *testing.T) {
	b := testbed.New(t)
	const longAgo = int64(time.Hour)
	start(t, watch.Options{Launcher: os.Getppid(), CreateTime: longAgo, Backend: watch.Poll})
	other := b.Start(testbed.Act("hold")...).PID
	for _, options := range []watch.Options{{Others: []int{other}, CreateTime: longAgo}, {Launcher: other}} {
		options.Backend = watch.Poll
		if _, err := watch.Resolve(options); err == nil || !strings.Contains(err.Error(), "already gone") {
			t.Errorf("%+v gave %v", options, err)
		}
	}
}
