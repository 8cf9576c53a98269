package title

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// SetName sets the short name, which would otherwise be "exe" in a process that was
// started through /proc. Call it on the first thread.
func SetName(name string) {
	var comm [16]byte
	copy(comm[:len(comm)-1], name)
	_, _, _ = unix.RawSyscall(unix.SYS_PRCTL, unix.PR_SET_NAME, uintptr(unsafe.Pointer(&comm)), 0)
}

// publish has nothing to do, as /proc reads the arguments from our memory.
func publish([]byte) {}
