//go:build darwin || freebsd || openbsd || netbsd

package watch

import (
	"time"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/stop"
)

func poll(fds []unix.PollFd, wait time.Duration, _ int) error {
	millis := -1
	if wait != stop.Forever {
		millis = int((wait + time.Millisecond - 1) / time.Millisecond)
	}
	_, err := unix.Poll(fds, millis)
	return err
}

func pollBriefly(fds []unix.PollFd) { Await(fds, briefWait) }
