package spawn

import (
	"slices"

	"golang.org/x/sys/unix"
)

// Release closes the descriptors that we inherited, apart from stderr and
// keep, so that we delay nobody's EOF; and leaves the working directory, so
// that we hold no mount busy. Our own descriptors are all close-on-exec, which
// an inherited one cannot be.
func Release(keep ...int) {
	_ = unix.Chdir("/")
	null, err := unix.Open("/dev/null", unix.O_RDWR|unix.O_CLOEXEC, 0)
	if err == nil {
		defer unix.Close(null)
	}
	for _, fd := range candidates() {
		if fd == unix.Stderr || slices.Contains(keep, fd) {
			continue
		}
		if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); err != nil || flags&unix.FD_CLOEXEC != 0 {
			continue
		}
		// Keep 0 and 1 taken, so that nothing opened later is mistaken for them.
		if fd > unix.Stderr || unix.Dup2(null, fd) != nil {
			_ = unix.Close(fd)
		}
	}
}

// Inheritable lets the next spawn inherit a descriptor, at its own number.
func Inheritable(fd int) {
	_, _ = unix.FcntlInt(uintptr(fd), unix.F_SETFD, 0) // fails only if fd is not open
}

// probeDescriptors lists the open descriptors where no directory does.
func probeDescriptors() []int {
	// One poll checks many numbers, but no more than the limit on open files.
	const mostProbed = 1 << 16
	limit := 256
	var rlimit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_NOFILE, &rlimit) == nil {
		limit = int(min(rlimit.Cur, mostProbed))
	}
	var (
		open  []int
		batch [256]unix.PollFd
	)
	for first := 0; first < limit; first += len(batch) {
		fds := batch[:min(len(batch), limit-first)]
		for i := range fds {
			fds[i] = unix.PollFd{Fd: int32(first + i)}
		}
		// A failed poll leaves every number to the caller's own check.
		_, err := unix.Poll(fds, 0)
		for _, fd := range fds {
			if err != nil || fd.Revents&unix.POLLNVAL == 0 {
				open = append(open, int(fd.Fd))
			}
		}
	}
	return open
}
