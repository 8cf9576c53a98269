//go:build darwin || freebsd || openbsd || netbsd || model

package watch

import (
	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/fallback"
)

// Hangup watches the other end of a pipe or socket without reading from it.
type Hangup struct{ notifier *fallback.Notifier }

// NewHangup watches fd.
func NewHangup(fd int) (*Hangup, error) {
	notifier, err := fallback.NewNotifier()
	if err != nil {
		return nil, err
	}
	return &Hangup{notifier}, notifier.WatchHangup(fd)
}

// PollFd returns what to wait on.
func (h *Hangup) PollFd() unix.PollFd {
	return unix.PollFd{Fd: int32(h.notifier.Fd()), Events: unix.POLLIN}
}

// Happened interprets a wake-up on PollFd.
func (h *Hangup) Happened() bool { return len(h.notifier.Drain()) > 0 }
