//go:build !model

package watch

import "golang.org/x/sys/unix"

// Hangup watches the other end of a pipe or socket without reading from it.
type Hangup struct{ fd int }

// NewHangup watches fd.
func NewHangup(fd int) (*Hangup, error) { return &Hangup{fd}, nil }

// PollFd returns what to wait on. POLLHUP and POLLERR need no asking for.
func (h *Hangup) PollFd() unix.PollFd {
	return unix.PollFd{Fd: int32(h.fd), Events: unix.POLLRDHUP}
}

// Happened interprets a wake-up on PollFd.
func (h *Hangup) Happened() bool { return true }
