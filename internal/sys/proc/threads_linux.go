package proc

import (
	"errors"

	"golang.org/x/sys/unix"
)

// IsProcess is false for a thread's number too. Signal 0 sends nothing.
func IsProcess(pid int) bool { return !errors.Is(unix.Tgkill(pid, pid, 0), unix.ESRCH) }
