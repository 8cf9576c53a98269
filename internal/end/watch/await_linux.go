package watch

import (
	"time"

	"golang.org/x/sys/unix"
)

func poll(fds []unix.PollFd, wait time.Duration) error {
	_, err := unix.Ppoll(fds, new(unix.NsecToTimespec(int64(wait))), nil)
	return err
}
