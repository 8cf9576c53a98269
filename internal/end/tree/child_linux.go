package tree

import (
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/end/result"
	"github.com/diewith/diewith/subreaper"
)

const peekFlags = unix.WEXITED | unix.WNOHANG | unix.WNOWAIT

// childState asks the kernel whether pid is our child, without reaping it.
func childState(pid int) (ours, exited bool) {
	var info unix.Siginfo
	// The call never blocks, so the runtime need not hand our processor on.
	_, _, errno := unix.RawSyscall6(unix.SYS_WAITID, unix.P_PID, uintptr(pid), uintptr(unsafe.Pointer(&info)), peekFlags, 0, 0)
	return errno == 0, errno == 0 && info.Signo != 0
}

// HasChildren reports whether this process has a child, alive or dead.
func HasChildren() bool {
	var info unix.Siginfo
	return unix.Waitid(unix.P_ALL, 0, &info, peekFlags|unix.WALL, nil) == nil
}

// childInfo is the start of siginfo_t as waitid fills it in.
type childInfo struct {
	_                [3]int32
	_                [0]uintptr // the union is aligned as a pointer is
	pid, uid, status int32
}

// reapAfterNotice looks at the next change before it collects it.
func reapAfterNotice(child *Child) (subreaper.Change, error) {
	const exited, killed, dumped = 1, 2, 3 // CLD_EXITED, CLD_KILLED and CLD_DUMPED
	var info unix.Siginfo
	if unix.Waitid(unix.P_ALL, 0, &info, peekFlags|unix.WSTOPPED|unix.WCONTINUED, nil) != nil {
		return subreaper.Reap()
	}
	next := (*childInfo)(unsafe.Pointer(&info))
	if next.pid == 0 {
		return subreaper.Change{}, nil
	}
	status := syscall.WaitStatus(next.status)
	switch info.Code {
	case exited:
		status <<= 8
	case dumped:
		status |= 0x80
	case killed:
	default:
		// Without WEXITED, a child that has exited since cannot be reaped by mistake.
		info = unix.Siginfo{}
		if unix.Waitid(unix.P_ALL, 0, &info, unix.WSTOPPED|unix.WCONTINUED|unix.WNOHANG, nil) != nil || next.pid == 0 {
			return reapAfterNotice(child)
		}
		status = syscall.WaitStatus(next.status)<<8 | 0x7f
		if next.status == int32(unix.SIGCONT) {
			status = 0xffff
		}
		return subreaper.Change{PID: int(next.pid), Status: status}, nil
	}
	if int(next.pid) == child.info.PID {
		child.BeforeReap(result.Status{Wait: status, Known: true})
	}
	pid, err := syscall.Wait4(int(next.pid), &status, unix.WNOHANG, nil)
	return subreaper.Change{PID: max(pid, 0), Status: status}, err
}
