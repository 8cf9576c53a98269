package self

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// SetName gives ps something better to show than "exe".
func SetName(name string) {
	var comm [16]byte
	copy(comm[:len(comm)-1], name)
	_, _, _ = unix.RawSyscall(unix.SYS_PRCTL, unix.PR_SET_NAME, uintptr(unsafe.Pointer(&comm)), 0)
}
