//go:build !linux

package watch

import (
	"time"

	"golang.org/x/sys/unix"
)

func poll(fds []unix.PollFd, wait time.Duration) error {
	_, err := unix.Poll(fds, int((wait+time.Millisecond-1)/time.Millisecond))
	return err
}
