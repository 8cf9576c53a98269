package spawn

import (
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/sys/proc"
)

// Release closes the descriptors that we inherited, apart from stderr and keep, so
// that we delay nobody's EOF. Our own descriptors are all close-on-exec, which an
// inherited one cannot be. It returns the pipes and sockets among them all.
func Release(keep ...int) (pipes []proc.PipeID) {
	var closing []int
	for _, fd := range candidates() {
		var st unix.Stat_t
		if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); err != nil || flags&unix.FD_CLOEXEC != 0 || unix.Fstat(fd, &st) != nil {
			continue
		}
		kind := st.Mode & unix.S_IFMT
		if kind == unix.S_IFIFO || kind == unix.S_IFSOCK {
			pipes = append(pipes, proc.OwnPipeID(fd, &st))
		}
		// An fcntl lock from before our exec belongs to this process, and any close drops it.
		if fd != unix.Stderr && !slices.Contains(keep, fd) && (kind != unix.S_IFREG || !mayBeLocked(fd)) {
			closing = append(closing, fd)
		}
	}
	null, err := unix.Open("/dev/null", unix.O_RDWR|unix.O_CLOEXEC, 0)
	if err == nil {
		defer unix.Close(null)
	}
	for _, fd := range closing {
		if fd > unix.Stderr || err != nil {
			_ = unix.Close(fd)
		} else { // 0 and 1 stay taken, so that nothing opened later is mistaken for them
			_ = unix.Dup2(null, fd)
		}
	}
	return pipes
}

// LeaveDirectory leaves the working directory, so that we hold no mount busy.
func LeaveDirectory() { _ = unix.Chdir("/") }

// Environment returns the environment that we were started with. Unlike
// os.Environ, it keeps every entry of a name that is given twice.
func Environment() []string {
	// os.Environ leaves room for each entry that it dropped. Asking the kernel
	// every time would take 3% of start-up.
	if merged := os.Environ(); len(merged) == cap(merged) {
		return merged
	}
	environment, _ := proc.Environ(os.Getpid())
	// On macOS the strings that the kernel adds for the loader can follow it.
	environment = slices.DeleteFunc(environment, func(entry string) bool {
		name, _, isVariable := strings.Cut(entry, "=")
		_, isSet := os.LookupEnv(name)
		return isVariable && name != "" && !isSet
	})
	if len(environment) > len(os.Environ()) {
		return environment
	}
	return os.Environ()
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
