package watch

import (
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/stop"
)

// monitorPatience is how long the runtime's monitor thread keeps checking on a
// system call, in case it returns soon. That takes it some sixty wake-ups, which
// would be most of the cost of polling.
const monitorPatience = 10 * time.Millisecond

func poll(fds []unix.PollFd, wait time.Duration) error {
	if wait == stop.Forever {
		_, err := unix.Ppoll(fds, nil, nil)
		return err
	}
	timeout := unix.NsecToTimespec(int64(wait))
	if wait < monitorPatience {
		_, err := unix.Ppoll(fds, &timeout, nil)
		return err
	}
	if errno := longPpoll(fds, &timeout); errno != 0 {
		return errno
	}
	return nil
}

// longPpoll tells the runtime that the call will block, so that its monitor goes
// to sleep at once. The stack must not move between the three calls.
//
//go:nosplit
//go:norace
func longPpoll(fds []unix.PollFd, timeout *unix.Timespec) syscall.Errno {
	entersyscallblock()
	_, _, errno := syscall.RawSyscall6(unix.SYS_PPOLL,
		uintptr(unsafe.Pointer(unsafe.SliceData(fds))), uintptr(len(fds)), uintptr(unsafe.Pointer(timeout)), 0, 0, 0)
	exitsyscall()
	return errno
}

// The runtime keeps these two open to linkname, and promises not to change them.

//go:linkname entersyscallblock runtime.entersyscallblock
func entersyscallblock()

//go:linkname exitsyscall runtime.exitsyscall
func exitsyscall()
