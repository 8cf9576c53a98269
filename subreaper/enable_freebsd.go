package subreaper

import (
	"os"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	idTypePID   = 0 // P_PID of sys/wait.h
	reapAcquire = 2 // PROC_REAP_ACQUIRE of sys/procctl.h
)

func enable() error {
	pid := uintptr(os.Getpid())
	// procctl(idtype, id, command, data) takes a 64-bit id, which needs two
	// words on a 32-bit machine, and an aligned pair of them on Arm.
	args := [6]uintptr{idTypePID, pid, reapAcquire}
	switch {
	case runtime.GOARCH == "arm":
		args = [6]uintptr{idTypePID, 0, pid, 0, reapAcquire}
	case unsafe.Sizeof(pid) == 4:
		args = [6]uintptr{idTypePID, pid, 0, reapAcquire}
	}
	_, _, errno := unix.Syscall6(unix.SYS_PROCCTL, args[0], args[1], args[2], args[3], args[4], args[5])
	if errno != 0 && errno != unix.EBUSY { // EBUSY: a reaper already
		return os.NewSyscallError("procctl(PROC_REAP_ACQUIRE)", errno)
	}
	return nil
}
