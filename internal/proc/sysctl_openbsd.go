package proc

import (
	"errors"
	"math"
	"os"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/proc/kinfo"
)

// birthLag is how far the clock that dates a fork can trail the present.
const birthLag = 0

// Names and selectors from sys/sys/sysctl.h.
const (
	ctlKern      = 1
	kernProcArgs = 55
	kernProcAll  = 0
	kernProcPID  = 1
	kernProcArgv = 1
	kernProcEnv  = 3
)

// Boot is always "". PIDs are random, so two boots are most unlikely to give
// out the same one in the same microsecond.
func Boot() (string, error) { return "", nil }

func layout() kinfo.Layout { return kinfo.OpenBSD() }

func sysctlProcess(pid int) ([]byte, error) { return sysctlRecords(kernProcPID, pid) }

func sysctlTable() ([]byte, error) { return sysctlRecords(kernProcAll, 0) }

// sysctlRecords also passes the size of a record and the most that we accept.
func sysctlRecords(selector, value int) ([]byte, error) {
	return sysctl("kern.proc", selector, value, layout().Size, math.MaxInt32)
}

func sysctlArgs(pid int) ([]string, error) { return sysctlVector(pid, kernProcArgv) }

func sysctlEnviron(pid int) ([]string, error) { return sysctlVector(pid, kernProcEnv) }

func sysctlVector(pid, selector int) ([]string, error) {
	const smallest, largest = 16 << 10, 4 << 20
	for size := smallest; ; size *= 4 {
		list, err := fillVector(pid, selector, make([]byte, size))
		if !errors.Is(err, unix.ENOMEM) || size >= largest {
			return list, err
		}
	}
}

// fillVector asks by number, because x/sys's table of names lacks
// KERN_PROC_ARGS. OpenBSD refuses raw system calls, but Go sends this one
// through libc (syscall6Internal in syscall/syscall_openbsd_libc.go).
func fillVector(pid, selector int, buf []byte) ([]string, error) {
	mib := [...]int32{ctlKern, kernProcArgs, int32(pid), int32(selector)}
	size := uintptr(len(buf))
	// That detour can grow the stack, which would move whatever is on it.
	var pinner runtime.Pinner
	defer pinner.Unpin()
	pinner.Pin(&mib)
	pinner.Pin(&size)
	pinner.Pin(&buf[0])
	base := uintptr(unsafe.Pointer(&buf[0]))
	_, _, errno := unix.Syscall6(unix.SYS_SYSCTL, uintptr(unsafe.Pointer(&mib)), uintptr(len(mib)), //nolint:staticcheck // Go sends this one call through libc
		base, uintptr(unsafe.Pointer(&size)), 0, 0)
	if errno != 0 {
		return nil, os.NewSyscallError("sysctl kern.procargs", errno)
	}
	return kinfo.Vector(buf[:size], uint64(base), int(unsafe.Sizeof(base)))
}
