//go:build linux || darwin || freebsd || openbsd || netbsd

package fallback

import (
	"errors"

	"golang.org/x/sys/unix"
)

const canProbe = true

// vacant reports whether signal 0 finds no process with the PID.
func vacant(pid int) bool { return errors.Is(unix.Kill(pid, 0), unix.ESRCH) }
