package watch

import (
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// monitorPatience is how long the runtime's monitor thread keeps checking on a
// system call, in case it returns soon. That takes it some sixty wake-ups, which
// would be most of the cost of polling.
const monitorPatience = 10 * time.Millisecond

func poll(fds []unix.PollFd, wait time.Duration, parent int) error {
	timeout := new(unix.NsecToTimespec(int64(wait)))
	if wait < monitorPatience || wait > time.Minute { // which is too rare to matter
		_, err := unix.Ppoll(fds, timeout, nil)
		return err
	}
	if errno := longPpoll(fds, timeout, parent); errno != 0 {
		return errno
	}
	return nil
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
		left := *timeout // the kernel counts it down
		ready, _, errno = syscall.RawSyscall6(unix.SYS_PPOLL,
			uintptr(unsafe.Pointer(unsafe.SliceData(fds))), uintptr(len(fds)), uintptr(unsafe.Pointer(&left)), 0, 0, 0)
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
