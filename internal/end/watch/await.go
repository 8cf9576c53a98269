package watch

import (
	"errors"
	"time"

	"golang.org/x/sys/unix"
)

// Await waits for a descriptor or for the time to pass. An early return is
// harmless, as every caller checks for itself what is due.
func Await(fds []unix.PollFd, wait time.Duration) {
	if err := poll(fds, min(max(wait, 0), 24*time.Hour)); err != nil && !errors.Is(err, unix.EINTR) {
		time.Sleep(time.Millisecond) // ENOMEM is temporary, and spinning would not help
	}
}
