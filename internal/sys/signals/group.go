package signals

import (
	"time"

	"golang.org/x/sys/unix"
)

// SuspendGroup sends SIGTSTP to our process group, as a terminal does for Ctrl-Z, and
// returns once we are continued. The kernel ignores it if no shell could continue us.
func SuspendGroup() {
	_ = unix.Kill(0, unix.SIGTSTP) // we may always signal ourselves
	// Another thread may take the signal, and stop this one a moment later.
	time.Sleep(100 * time.Millisecond)
}
