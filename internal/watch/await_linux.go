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

func poll(fds []unix.PollFd, wait time.Duration, parent int) error {
	var timeout *unix.Timespec
	if wait != stop.Forever {
		timeout = new(unix.NsecToTimespec(int64(wait)))
	}
	if wait < monitorPatience {
		_, err := unix.Ppoll(fds, timeout, nil)
		return err
	}
	if errno := longPpoll(fds, timeout, parent); errno != 0 {
		return errno
	}
	return nil
}

// pollBriefly does not tell the runtime that it waits. That would wake the monitor
// after each event, which in a burst costs more than the events do.
func pollBriefly(fds []unix.PollFd) {
	left := unix.NsecToTimespec(int64(briefWait))
	_, _, errno := syscall.RawSyscall6(unix.SYS_PPOLL,
		uintptr(unsafe.Pointer(unsafe.SliceData(fds))), uintptr(len(fds)), uintptr(unsafe.Pointer(&left)), 0, 0, 0)
	if errno != 0 && errno != unix.EINTR {
		Await(fds, briefWait) // which does not spin on a failure
	}
}

// longPpoll tells the runtime that the call will block, so that its monitor goes
// to sleep at once, and repeats the wait without waking it for as long as our
// parent is that one. The stack must not move meanwhile.
//
//go:nosplit
//go:norace
func longPpoll(fds []unix.PollFd, timeout *unix.Timespec, parent int) (errno syscall.Errno) {
	entersyscallblock()
	for again := true; again; {
		var ready uintptr
		var left unix.Timespec // the kernel counts it down
		limit := timeout
		if timeout != nil {
			left, limit = *timeout, &left
		}
		ready, _, errno = syscall.RawSyscall6(unix.SYS_PPOLL,
			uintptr(unsafe.Pointer(unsafe.SliceData(fds))), uintptr(len(fds)), uintptr(unsafe.Pointer(limit)), 0, 0, 0)
		if again = ready == 0 && errno == 0 && parent != 0; again {
			now, _, _ := syscall.RawSyscall6(unix.SYS_GETPPID, 0, 0, 0, 0, 0, 0)
			again = int(now) == parent
		}
	}
	exitsyscall()
	return errno
}

// The runtime keeps these two open to linkname, and promises not to change them.

//go:linkname entersyscallblock runtime.entersyscallblock
func entersyscallblock()

//go:linkname exitsyscall runtime.exitsyscall
func exitsyscall()
