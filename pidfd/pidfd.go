// Package pidfd gives a handle on one exact process. Unlike a PID, a handle
// never comes to mean another process, so waiting on it and signalling through
// it cannot reach a stranger.
//
// It needs Linux 5.3. Elsewhere, and where a seccomp profile refuses the calls,
// errors wrap [errors.ErrUnsupported].
package pidfd

import (
	"context"
	"sync"
	"syscall"
)

// Handle refers to one process. Its methods may be called concurrently, apart
// from Close.
type Handle struct {
	fd int
}

// Check reports whether handles work here. It finds out once, by making the
// calls, since a kernel's version says nothing of seccomp.
func Check() error {
	probed.once.Do(func() { probed.err = probe() })
	return probed.err
}

var probed struct {
	once sync.Once
	err  error
}

// Open returns a handle on the process that has the PID now. The error wraps
// [os.ErrProcessDone] if there is none. The PID may have been recycled before
// the call, so check what you know of the process after opening it.
func Open(pid int) (*Handle, error) {
	fd, err := open(pid)
	if err != nil {
		return nil, err
	}
	return &Handle{fd: fd}, nil
}

// FromFd takes ownership of a pidfd that was inherited or received.
func FromFd(fd int) *Handle { return &Handle{fd: fd} }

// Fd returns the descriptor, which polls readable once the process has exited.
func (h *Handle) Fd() int { return h.fd }

// Signal sends sig to the process. The error wraps [os.ErrProcessDone] once
// the process has been reaped.
func (h *Handle) Signal(sig syscall.Signal) error { return send(h.fd, sig, false) }

// SignalGroup sends sig to the process group that the process led, even after
// the process has been reaped. It needs Linux 6.9. The error wraps
// [os.ErrProcessDone] if the group is empty.
func (h *Handle) SignalGroup(sig syscall.Signal) error { return send(h.fd, sig, true) }

// Exited reports whether every thread of the process has exited. It need not
// have been reaped.
func (h *Handle) Exited() (bool, error) { return exited(h.fd) }

// Wait blocks until the process has exited or ctx is done. It holds no thread,
// reaps nothing, and works on processes that are not our children.
func (h *Handle) Wait(ctx context.Context) error { return wait(ctx, h.fd) }

// Close releases the handle. Later calls fail.
func (h *Handle) Close() error {
	fd := h.fd
	h.fd = -1
	return closeFd(fd)
}
