//go:build linux || darwin || freebsd || openbsd || netbsd

package watch

import (
	"math"
	"time"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/stop"
)

// Await waits for a descriptor or for the time to pass. An early return is
// harmless, as every caller checks for itself what is due.
func Await(fds []unix.PollFd, wait time.Duration) {
	millis := -1
	if wait != stop.Forever {
		millis = int((min(max(wait, 0), math.MaxInt32*time.Millisecond/2) + time.Millisecond - 1) / time.Millisecond)
	}
	if _, err := unix.Poll(fds, millis); err != nil && err != unix.EINTR { //nolint:errorlint // a bare errno
		time.Sleep(time.Millisecond) // ENOMEM passes; spinning would not help it to
	}
}
