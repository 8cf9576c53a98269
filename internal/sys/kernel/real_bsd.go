//go:build darwin || freebsd || openbsd || netbsd

package kernel

import (
	"iter"
	"runtime"
	"slices"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// StatusSignal is what Ctrl-T sends to a terminal's foreground group.
const StatusSignal = unix.SIGINFO

// Sysctl is sysctl(3), for a name followed by numbers.
func Sysctl(name string, args ...int) ([]byte, error) { return unix.SysctlRaw(name, args...) }

// SysctlInto is OpenBSD's sysctl(2), for what x/sys's table of names lacks.
// base is the address that buf had during the call.
func SysctlInto(mib [4]int32, buf []byte) (size int, base uint64, err error) {
	// OpenBSD refuses raw system calls, but Go sends this one through libc
	// (syscall6Internal in syscall/syscall_openbsd_libc.go).
	const sysSysctl = 202
	length := uintptr(len(buf))
	// That detour can grow the stack, which would move whatever is on it.
	var pinner runtime.Pinner
	defer pinner.Unpin()
	pinner.Pin(&mib)
	pinner.Pin(&length)
	pinner.Pin(&buf[0])
	address := uintptr(unsafe.Pointer(&buf[0]))
	_, _, errno := unix.Syscall6(sysSysctl, uintptr(unsafe.Pointer(&mib)), uintptr(len(mib)),
		address, uintptr(unsafe.Pointer(&length)), 0, 0)
	if errno != 0 {
		return 0, 0, errno
	}
	return int(length), uint64(address), nil
}

// ProcInfo is macOS's call behind libproc, for which x/sys has no wrapper.
func ProcInfo(call, pid, flavor, arg int, buf []byte) (size int, err error) {
	const sysProcInfo = 336
	if System != MacOS {
		return 0, unix.ENOSYS
	}
	filled, _, errno := unix.Syscall6(sysProcInfo, uintptr(call), uintptr(pid), uintptr(flavor), uintptr(arg),
		uintptr(unsafe.Pointer(unsafe.SliceData(buf))), uintptr(len(buf)))
	if errno != 0 {
		return 0, errno
	}
	return int(filled), nil
}

// HighestPID is PID_MAX of xnu's bsd/sys/proc_internal.h.
func HighestPID() int { return 99999 }

// PossiblePIDs yields every number that macOS may have given to a process.
func PossiblePIDs() iter.Seq[int] {
	return func(yield func(int) bool) {
		for pid := 1; pid <= HighestPID() && yield(pid); {
			pid++
		}
	}
}

// BootTime is the sysctl kern.boottime.
func BootTime() (time.Time, error) {
	boot, err := unix.SysctlTimeval("kern.boottime")
	if err != nil {
		return time.Time{}, err
	}
	return time.Unix(boot.Unix()), nil
}

// Uptime reads the clock by which FreeBSD and OpenBSD date a fork.
func Uptime() time.Duration { return Monotonic() }

// WallClock reads the clock by which macOS and NetBSD date a fork.
func WallClock() time.Time { return time.Now() }

// ForkClockLag is how far the clock that dates a fork can trail the present.
func ForkClockLag() time.Duration {
	if System == NetBSD {
		// Its fork calls getmicrotime, which advances once a tick, and HZ is 100.
		return 10 * time.Millisecond
	}
	return 0
}

// Queue is a kqueue.
type Queue struct{ fd int }

// OpenQueue opens a kqueue that is close-on-exec.
func OpenQueue() (*Queue, error) {
	// A kqueue is not inherited across fork, so no child can get it in between.
	fd, err := unix.Kqueue()
	if err != nil {
		return nil, err
	}
	unix.CloseOnExec(fd)
	return &Queue{fd}, nil
}

// Fd polls readable while events are pending.
func (q *Queue) Fd() int { return q.fd }

// Close releases the kqueue.
func (q *Queue) Close() error { return unix.Close(q.fd) }

func nativeFilters() []int {
	return []int{Readable: unix.EVFILT_READ, Writable: unix.EVFILT_WRITE, Process: unix.EVFILT_PROC, Timer: unix.EVFILT_TIMER}
}

// Apply makes one change.
func (q *Queue) Apply(change Event) error {
	native := unix.Kevent_t{Fflags: uint32(change.Notes), Data: change.Data}
	unix.SetKevent(&native, change.Ident, nativeFilters()[change.Filter], int(change.Flags))
	// With no room for events the call never sleeps, so it is not interrupted.
	_, err := unix.Kevent(q.fd, []unix.Kevent_t{native}, nil, nil)
	return err
}

// Wait waits up to timeout for events, and returns as many as fit.
func (q *Queue) Wait(events []Event, timeout time.Duration) (count int, err error) {
	natives, limit := make([]unix.Kevent_t, len(events)), unix.NsecToTimespec(int64(timeout))
	if count, err = unix.Kevent(q.fd, nil, natives, &limit); err != nil {
		return 0, err
	}
	for i, native := range natives[:count] {
		events[i] = Event{
			Ident: int(native.Ident), Filter: Filter(slices.Index(nativeFilters(), int(native.Filter))),
			Flags: Flags(native.Flags), Notes: Notes(native.Fflags), Data: native.Data,
		}
	}
	return count, nil
}

// These fail to compile on a system whose numbers are not those of event.go.
const (
	_ = -uint((Add ^ unix.EV_ADD) | (Delete ^ unix.EV_DELETE) | (OneShot ^ unix.EV_ONESHOT) | (Clear ^ unix.EV_CLEAR) | (EOF ^ unix.EV_EOF))
	_ = -uint((LowWater ^ unix.NOTE_LOWAT) | (Exec ^ unix.NOTE_EXEC) | (Fork ^ unix.NOTE_FORK) | (Exit ^ unix.NOTE_EXIT))
)
