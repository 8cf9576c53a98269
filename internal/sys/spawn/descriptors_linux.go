package spawn

import (
	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/sys/proc"
)

// candidates lists the descriptors that may be open.
func candidates() []int {
	if open, err := proc.NumberedEntries("/proc/self/fd"); err == nil {
		return open
	}
	return probeDescriptors()
}

// mayBeLocked reports whether a file has an fcntl lock. This kind of query, unlike
// F_GETLK, also shows the caller's own.
func mayBeLocked(fd int) bool {
	lock := unix.Flock_t{Type: unix.F_WRLCK}
	return unix.FcntlFlock(uintptr(fd), unix.F_OFD_GETLK, &lock) == nil && lock.Type != unix.F_UNLCK && lock.Pid > 0
}
