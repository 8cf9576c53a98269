package watch

import (
	"errors"
	"time"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/stop"
)

// briefWait is how long the next event is expected within, in a burst of them.
const briefWait = 2 * time.Millisecond

// Await waits for a descriptor or for the time to pass. An early return is
// harmless, as every caller checks for itself what is due.
func Await(fds []unix.PollFd, wait time.Duration) { await(fds, wait, 0) }

// await may repeat the wait for as long as our parent is that one, if not 0.
func await(fds []unix.PollFd, wait time.Duration, parent int) {
	if wait != stop.Forever {
		wait = min(max(wait, 0), time.Hour)
	}
	if err := poll(fds, wait, parent); err != nil && !errors.Is(err, unix.EINTR) {
		time.Sleep(time.Millisecond) // ENOMEM passes; spinning would not help it to
	}
}
