package bpf

import (
	"errors"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func readable(t *testing.T, fd int, within time.Duration) bool {
	t.Helper()
	for {
		n, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, int(within.Milliseconds()))
		if !errors.Is(err, unix.EINTR) {
			check(t, err)
			return n == 1
		}
	}
}

func TestWatchExit(t *testing.T) {
	needKernel(t)
	watched := []*child{startReady(t, shell(waitingShell)), startReady(t, shell(waitingShell))}
	watch, err := WatchExit(watched[0].pid, watched[1].pid)
	checkLoad(t, err)
	defer func() { check(t, errors.Join(watch.Close(), watch.Close())) }()

	for _, c := range watched {
		check(t, shell(":").Run())
		if readable(t, watch.Fd(), 0) {
			t.Fatal("a hint came though only a stranger had exited")
		}
		check(t, c.Process.Kill())
		if !readable(t, watch.Fd(), patience) {
			t.Fatal("no hint came")
		}
		c.release()
		watch.Drain()
	}
}

func TestWatchExitRefusesBadPIDs(t *testing.T) {
	for _, pid := range []int{0, -1} {
		if _, err := WatchExit(1, pid); !errors.Is(err, unix.ESRCH) {
			t.Errorf("WatchExit(%d) gave %v", pid, err)
		}
	}
}
