package watch

import (
	"errors"
	"fmt"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/sys/kernel"
)

// CheckDescriptor says why the other end of fd cannot be watched.
func CheckDescriptor(fd int) error {
	var st unix.Stat_t
	// A close-on-exec descriptor is the runtime's, not one that we were given.
	flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0)
	if err != nil || flags&unix.FD_CLOEXEC != 0 || unix.Fstat(fd, &st) != nil {
		return fmt.Errorf("--watch-fd %d: that descriptor is not open; pass diewith one end of a pipe or socket", fd)
	}
	switch st.Mode & unix.S_IFMT {
	case unix.S_IFIFO:
		return nil
	case unix.S_IFSOCK:
		if !isListening(fd) {
			return nil
		}
		return fmt.Errorf("--watch-fd %d: a listening socket has no other end; give a pipe or a connected socket", fd)
	}
	return fmt.Errorf("--watch-fd %d: a file, terminal or device has no other end that could close; give a pipe or socket", fd)
}

func isListening(fd int) bool {
	if listening, err := kernel.AcceptsConnections(fd); err == nil {
		return listening
	}
	// macOS does not say. There a socket that has lost its peer gives EINVAL, so
	// this is one that never had any.
	_, err := unix.Getpeername(fd)
	return errors.Is(err, unix.ENOTCONN)
}
