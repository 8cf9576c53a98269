package proc

import (
	"fmt"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// taskInfo is struct proc_taskinfo of xnu's bsd/sys/proc_info.h.
type taskInfo struct {
	_        uint64
	resident uint64 // pti_resident_size
	_        [80]byte
}

// residentBytes makes the system call behind proc_pidinfo(3), for which x/sys
// has no wrapper. The process's sysctl record has no sizes.
func residentBytes(pid int) (uint64, error) {
	const (
		sysProcInfo    = 336 // SYS_proc_info
		callPIDInfo    = 2   // PROC_INFO_CALL_PIDINFO
		flavorTaskInfo = 4   // PROC_PIDTASKINFO
	)
	var info taskInfo
	size, _, errno := unix.Syscall6(sysProcInfo, callPIDInfo, uintptr(pid), flavorTaskInfo, 0,
		uintptr(unsafe.Pointer(&info)), unsafe.Sizeof(info))
	if errno != 0 {
		return 0, os.NewSyscallError("proc_info", errno)
	}
	if size != unsafe.Sizeof(info) {
		return 0, fmt.Errorf("proc_info returned %d bytes, not %d", size, unsafe.Sizeof(info))
	}
	return info.resident, nil
}
