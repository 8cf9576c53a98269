package spawn

import "golang.org/x/sys/unix"

// mayBeLocked reports whether a file has an fcntl lock. This kind of query, unlike
// F_GETLK, also shows the caller's own.
func mayBeLocked(fd int) bool {
	lock := unix.Flock_t{Type: unix.F_WRLCK}
	return unix.FcntlFlock(uintptr(fd), unix.F_OFD_GETLK, &lock) == nil && lock.Type != unix.F_UNLCK && lock.Pid > 0
}
