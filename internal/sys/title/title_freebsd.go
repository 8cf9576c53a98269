package title

import (
	"os"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// SetName does nothing: ps shows the first argument here.
func SetName(string) {}

// publish replaces the copy that the kernel keeps of a short command line, as setproctitle(3) does.
func publish(args []byte) {
	if len(args) == 0 {
		return
	}
	const kern, kernProc, kernProcArgs = 1, 14, 7
	name, value := []int32{kern, kernProc, kernProcArgs, int32(os.Getpid())}, append(slices.Clone(args), 0)
	_, _, _ = unix.Syscall6(unix.SYS___SYSCTL, uintptr(unsafe.Pointer(&name[0])), uintptr(len(name)), 0, 0,
		uintptr(unsafe.Pointer(&value[0])), uintptr(len(value)))
}
