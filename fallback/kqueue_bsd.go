//go:build darwin || freebsd || openbsd || netbsd || model

package fallback

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/sys/kernel"
)

// The delays in milliseconds before the first and last repeat of an exit's
// wake-up. Each timer's identifier is its delay.
const (
	firstRepeat = 1
	lastRepeat  = 1024
)

type queue = kernel.Queue

func openQueue() (*Notifier, error) {
	opened, err := kernel.OpenQueue()
	if err != nil {
		return nil, os.NewSyscallError("kqueue", err)
	}
	return &Notifier{fd: opened.Fd(), queue: opened}, nil
}

func (n *Notifier) watchExit(pid int) error {
	if !validPID(pid) {
		return fmt.Errorf("watch process %d: %w", pid, os.ErrInvalid)
	}
	return n.apply(kernel.Event{Ident: pid, Filter: kernel.Process, Flags: kernel.Add | kernel.OneShot, Notes: kernel.Exit})
}

func (n *Notifier) watchHangup(fd int) error {
	mode, err := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0)
	if err != nil {
		return os.NewSyscallError("fcntl", err)
	}
	watch := func(filter kernel.Filter) error {
		// Clear reports changes rather than states. Where the low-water mark is
		// honoured, it spares us a wake-up for each message too.
		return n.apply(kernel.Event{Ident: fd, Filter: filter, Flags: kernel.Add | kernel.Clear, Notes: kernel.LowWater, Data: math.MaxInt32})
	}
	if mode&unix.O_ACCMODE != unix.O_WRONLY {
		return watch(kernel.Readable)
	}
	// A writing end needs both filters. FreeBSD's read filter is silent on it.
	// The write filter refuses a pipe that has already lost its reader, and on
	// NetBSD it misses the loss if the pipe is full.
	readErr := watch(kernel.Readable)
	if err = watch(kernel.Writable); errors.Is(err, unix.EPIPE) || errors.Is(err, unix.EBADF) {
		return readErr
	}
	return err
}

func (n *Notifier) drain() []int {
	hungUp, _ := n.collect(0)
	return hungUp
}

// collect waits up to timeout for events, and consumes all that are pending.
func (n *Notifier) collect(timeout time.Duration) (hungUp []int, err error) {
	if n.fd < 0 {
		return nil, os.ErrClosed
	}
	var events [16]kernel.Event
	for ; ; timeout = 0 {
		count, err := n.queue.Wait(events[:], timeout)
		if errors.Is(err, unix.EINTR) {
			continue
		}
		if err != nil {
			return hungUp, os.NewSyscallError("kevent", err)
		}
		for _, event := range events[:count] {
			switch {
			case event.Filter == kernel.Process:
				n.repeatAfter(firstRepeat)
			case event.Filter == kernel.Timer:
				n.repeatAfter(2 * event.Ident)
			case event.Flags&kernel.EOF != 0 && !slices.Contains(hungUp, event.Ident):
				hungUp = append(hungUp, event.Ident)
				for _, filter := range []kernel.Filter{kernel.Readable, kernel.Writable} {
					_ = n.apply(kernel.Event{Ident: event.Ident, Filter: filter, Flags: kernel.Delete}) // it may not be there
				}
			}
		}
		if count < len(events) {
			return hungUp, nil
		}
	}
}

func (n *Notifier) repeatAfter(milliseconds int) {
	if milliseconds <= lastRepeat {
		// The caller's backstop covers a lost repeat.
		_ = n.apply(kernel.Event{Ident: milliseconds, Filter: kernel.Timer, Flags: kernel.Add | kernel.OneShot, Data: int64(milliseconds)})
	}
}

func (n *Notifier) apply(change kernel.Event) error {
	if n.fd < 0 {
		return os.ErrClosed
	}
	return os.NewSyscallError("kevent", n.queue.Apply(change))
}

func (n *Notifier) close() error {
	if n.fd < 0 {
		return os.ErrClosed
	}
	n.fd = -1
	return os.NewSyscallError("close", n.queue.Close())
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
