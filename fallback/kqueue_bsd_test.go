//go:build darwin || freebsd || openbsd || netbsd || model

package fallback

import (
	"errors"
	"os"
	"slices"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func newNotifier(t *testing.T) *Notifier {
	t.Helper()
	n := must(NewNotifier())(t)
	t.Cleanup(func() { _ = n.Close() })
	return n
}

func readable(t *testing.T, n *Notifier, timeout time.Duration) bool {
	t.Helper()
	for {
		fds := []unix.PollFd{{Fd: int32(n.Fd()), Events: unix.POLLIN}}
		if _, err := unix.Poll(fds, int(timeout.Milliseconds())); !errors.Is(err, unix.EINTR) {
			check(t, err)
			return fds[0].Revents&unix.POLLIN != 0
		}
	}
}

func TestNotifierWakesUntilTheExitShows(t *testing.T) {
	c, p := startIdle(t)
	n := newNotifier(t)
	check(t, n.WatchExit(p.PID()))
	if readable(t, n, 0) {
		t.Fatal("woken while the child lives")
	}
	check(t, c.Process.Kill())
	for gone := false; !gone; gone = p.Gone() {
		if !readable(t, n, time.Minute) {
			t.Fatal("no wake-up")
		}
		if hungUp := n.Drain(); len(hungUp) != 0 {
			t.Errorf("an exit hung up %v", hungUp)
		}
	}
}

func TestWatchExitOfAReapedProcess(t *testing.T) {
	c, p := startIdle(t)
	check(t, c.Process.Kill())
	_ = c.Wait()
	if err := newNotifier(t).WatchExit(p.PID()); !errors.Is(err, unix.ESRCH) {
		t.Errorf("WatchExit: %v", err)
	}
}

// link is a watched descriptor, with data waiting in one direction or the other.
type link struct {
	watched int
	hangUp  func() error
}

func pipeWithData(t *testing.T) (r, w *os.File) {
	r, w, err := os.Pipe()
	check(t, err)
	t.Cleanup(func() { _, _ = r.Close(), w.Close() })
	must(w.WriteString("unread"))(t)
	return r, w
}

func socketsWithData(t *testing.T) (near, far *os.File) {
	fds := must(unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0))(t)
	near, far = os.NewFile(uintptr(fds[0]), "near"), os.NewFile(uintptr(fds[1]), "far")
	t.Cleanup(func() { _, _ = near.Close(), far.Close() })
	must(far.WriteString("unread"))(t)
	return near, far
}

var links = map[string]func(*testing.T) link{
	"read end": func(t *testing.T) link {
		r, w := pipeWithData(t)
		return link{int(r.Fd()), w.Close}
	},
	"write end": func(t *testing.T) link {
		r, w := pipeWithData(t)
		return link{int(w.Fd()), r.Close}
	},
	"write end of a full pipe": func(t *testing.T) link {
		r, w := pipeWithData(t)
		fd := int(w.Fd())
		check(t, unix.SetNonblock(fd, true))
		for err := error(nil); err == nil; {
			_, err = unix.Write(fd, make([]byte, 512))
		}
		return link{fd, r.Close}
	},
	"socket": func(t *testing.T) link {
		near, far := socketsWithData(t)
		return link{int(near.Fd()), far.Close}
	},
	"half-closed socket": func(t *testing.T) link {
		near, far := socketsWithData(t)
		return link{int(near.Fd()), func() error { return unix.Shutdown(int(far.Fd()), unix.SHUT_WR) }}
	},
}

func wantOneHangup(t *testing.T, n *Notifier, fd int) {
	t.Helper()
	if !readable(t, n, time.Minute) {
		t.Fatal("no wake-up")
	}
	if got := n.Drain(); !slices.Equal(got, []int{fd}) {
		t.Errorf("Drain = %v, want [%d]", got, fd)
	}
	if readable(t, n, 0) {
		t.Error("still readable after the hang-up was drained")
	}
}

func TestWatchHangup(t *testing.T) {
	for name, connect := range links {
		t.Run(name, func(t *testing.T) {
			l, n := connect(t), newNotifier(t)
			check(t, n.WatchHangup(l.watched))
			if got := n.Drain(); len(got) != 0 || readable(t, n, 0) {
				t.Fatalf("unread data hung up %v, or keeps the Notifier readable", got)
			}
			check(t, l.hangUp())
			wantOneHangup(t, n, l.watched)
		})
		t.Run(name+" already hung up", func(t *testing.T) {
			l, n := connect(t), newNotifier(t)
			check(t, l.hangUp())
			check(t, n.WatchHangup(l.watched))
			wantOneHangup(t, n, l.watched)
		})
	}
}

func TestWatchHangupReadsNothing(t *testing.T) {
	r, w := pipeWithData(t)
	n := newNotifier(t)
	check(t, n.WatchHangup(int(r.Fd())))
	check(t, w.Close())
	wantOneHangup(t, n, int(r.Fd()))
	buf := make([]byte, 16)
	if got := string(buf[:must(r.Read(buf))(t)]); got != "unread" {
		t.Errorf("the pipe holds %q", got)
	}
}

func TestNotifierDescriptor(t *testing.T) {
	n := newNotifier(t)
	if must(unix.FcntlInt(uintptr(n.Fd()), unix.F_GETFD, 0))(t)&unix.FD_CLOEXEC == 0 {
		t.Error("not close-on-exec")
	}
	check(t, n.Close())
	if err := n.Close(); n.Fd() != -1 || !errors.Is(err, os.ErrClosed) {
		t.Errorf("after Close, Fd is %d and Close says %v", n.Fd(), err)
	}
}
