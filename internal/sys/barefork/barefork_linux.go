package barefork

import (
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// MaskSize is the size of a signal mask, as the kernel's calls take it.
const MaskSize = 8

// Call makes a system call.
//
//go:nosplit
//go:norace
func Call(number, a, b, c, d uintptr) (result uintptr, errno syscall.Errno) {
	result, _, errno = syscall.RawSyscall6(number, a, b, c, d, 0, 0)
	return result, errno
}

// Try makes a system call whose failure the child has nobody to tell of.
//
//go:nosplit
//go:norace
func Try(number, a, b, c, d uintptr) { _, _, _ = syscall.RawSyscall6(number, a, b, c, d, 0, 0) }

// Fork returns a PID of 0 in the child, which has every signal blocked. Nothing in it
// can yield, so the parent's mask is restored on the thread that it was set on.
//
//go:nosplit
//go:norace
func Fork() (pid uintptr, errno syscall.Errno) {
	all, old := ^uint64(0), uint64(0)
	flags, stack := uintptr(unix.SIGCHLD), uintptr(0)
	if runtime.GOARCH == "s390x" {
		flags, stack = stack, flags
	}
	Try(unix.SYS_RT_SIGPROCMASK, unix.SIG_SETMASK, uintptr(unsafe.Pointer(&all)), uintptr(unsafe.Pointer(&old)), MaskSize)
	pid, errno = Call(unix.SYS_CLONE, flags, stack, 0, 0)
	if pid != 0 {
		Try(unix.SYS_RT_SIGPROCMASK, unix.SIG_SETMASK, uintptr(unsafe.Pointer(&old)), 0, MaskSize)
	}
	return pid, errno
}

// Exit ends the child.
//
//go:nosplit
//go:norace
func Exit(code uintptr) { Try(unix.SYS_EXIT_GROUP, code, 0, 0, 0) }
