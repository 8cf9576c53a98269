//go:build fallback || !(amd64 || arm64)

package signals

import (
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// rawAction has room for any port's struct sigaction, whose first word is the
// handler. MIPS differs, but refuses our mask size and so changes nothing.
type rawAction [8]uintptr

const handlerIgnore = 1

func swapAction(sig syscall.Signal, next *rawAction) (old rawAction) {
	const maskSize = 8
	_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(sig),
		uintptr(unsafe.Pointer(next)), uintptr(unsafe.Pointer(&old)), maskSize, 0, 0)
	return old
}

func isIgnored(sig syscall.Signal) bool { return swapAction(sig, nil)[0] == handlerIgnore }

// ignoreWithheld disarms the two signals that the runtime leaves to a C
// library, and that would otherwise kill us.
func ignoreWithheld() {
	swapAction(32, &rawAction{handlerIgnore})
	swapAction(34, &rawAction{handlerIgnore})
}
