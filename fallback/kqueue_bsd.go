//go:build darwin || freebsd || openbsd || netbsd

package fallback

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// The delays in milliseconds before the first and last repeat of an exit's
// wake-up. Each timer's identifier is its delay.
const (
	firstRepeat = 1
	lastRepeat  = 1024
)

func openQueue() (int, error) {
	// A kqueue is not inherited across fork, so no child can get it in between.
	fd, err := unix.Kqueue()
	if err != nil {
		return -1, os.NewSyscallError("kqueue", err)
	}
	unix.CloseOnExec(fd)
	return fd, nil
}

func (n *Notifier) watchExit(pid int) error {
	if !validPID(pid) {
		return fmt.Errorf("watch process %d: %w", pid, os.ErrInvalid)
	}
	change := unix.Kevent_t{Fflags: unix.NOTE_EXIT}
	unix.SetKevent(&change, pid, unix.EVFILT_PROC, unix.EV_ADD|unix.EV_ONESHOT)
	return n.apply(change)
}

func (n *Notifier) watchHangup(fd int) error {
	mode, err := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0)
	if err != nil {
		return os.NewSyscallError("fcntl", err)
	}
	filter := unix.EVFILT_READ
	if mode&unix.O_ACCMODE == unix.O_WRONLY {
		filter = unix.EVFILT_WRITE
	}
	// EV_CLEAR reports changes rather than states. Where the low-water mark is
	// honoured, it spares us a wake-up for each message too.
	change := unix.Kevent_t{Fflags: unix.NOTE_LOWAT, Data: math.MaxInt32}
	unix.SetKevent(&change, fd, filter, unix.EV_ADD|unix.EV_CLEAR)
	err = n.apply(change)
	if filter == unix.EVFILT_WRITE && (errors.Is(err, unix.EPIPE) || errors.Is(err, unix.EBADF)) {
		// The write filter refuses a pipe that has already lost its reader
		// (with EBADF on NetBSD). The read filter reports the hang-up instead.
		unix.SetKevent(&change, fd, unix.EVFILT_READ, unix.EV_ADD|unix.EV_CLEAR)
		return n.apply(change)
	}
	return err
}

func (n *Notifier) drain() []int {
	hungUp, _ := n.collect(0)
	return hungUp
}

// collect waits up to timeout for events, and consumes all that are pending.
func (n *Notifier) collect(timeout time.Duration) (hungUp []int, err error) {
	var events [16]unix.Kevent_t
	for limit := unix.NsecToTimespec(int64(timeout)); ; limit = (unix.Timespec{}) {
		count, err := unix.Kevent(n.fd, nil, events[:], &limit)
		if errors.Is(err, unix.EINTR) {
			continue
		}
		if err != nil {
			return hungUp, os.NewSyscallError("kevent", err)
		}
		for _, event := range events[:count] {
			switch ident := int(event.Ident); {
			case event.Filter == unix.EVFILT_PROC:
				n.repeatAfter(firstRepeat)
			case event.Filter == unix.EVFILT_TIMER:
				n.repeatAfter(2 * ident)
			case event.Flags&unix.EV_EOF != 0:
				hungUp = append(hungUp, ident)
				event.Flags = unix.EV_DELETE
				_ = n.apply(event) // fails only if the watch has ended already
			}
		}
		if count < len(events) {
			return hungUp, nil
		}
	}
}

func (n *Notifier) repeatAfter(milliseconds int) {
	if milliseconds > lastRepeat {
		return
	}
	change := unix.Kevent_t{Data: int64(milliseconds)}
	unix.SetKevent(&change, milliseconds, unix.EVFILT_TIMER, unix.EV_ADD|unix.EV_ONESHOT)
	_ = n.apply(change) // the caller's backstop covers a lost repeat
}

func (n *Notifier) apply(change unix.Kevent_t) error {
	// With no room for events the call never sleeps, so it is not interrupted.
	_, err := unix.Kevent(n.fd, []unix.Kevent_t{change}, nil, nil)
	return os.NewSyscallError("kevent", err)
}

func (n *Notifier) close() error {
	if n.fd < 0 {
		return os.ErrClosed
	}
	fd := n.fd
	n.fd = -1
	return os.NewSyscallError("close", unix.Close(fd))
}

// sleepUntilExit blocks in a kqueue until the process is gone. It gives up when
// ctx ends or the kqueue cannot do the job.
func (p Process) sleepUntilExit(ctx context.Context, interval time.Duration) (gone bool) {
	n, err := NewNotifier()
	if err != nil {
		return false
	}
	defer func() { _ = n.Close() }()
	// The end of ctx reaches the kqueue as the hang-up of a pipe.
	done, cancel, err := os.Pipe()
	if err != nil {
		return false
	}
	defer done.Close()
	defer cancel.Close()
	defer context.AfterFunc(ctx, func() { _ = cancel.Close() })()
	if n.WatchExit(p.id.PID) != nil || n.WatchHangup(int(done.Fd())) != nil {
		return false
	}
	for !p.Gone() {
		// Some kernels refuse very long timeouts.
		if _, err := n.collect(min(interval, time.Hour)); err != nil || ctx.Err() != nil {
			return false
		}
	}
	return true
}
