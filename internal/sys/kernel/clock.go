//go:build linux || darwin || freebsd || openbsd || netbsd

package kernel

import (
	"runtime"
	"time"

	"golang.org/x/sys/unix"
)

// Monotonic reads a clock that nobody sets. Unlike Go's own readings, it is the same in every process.
func Monotonic() time.Duration {
	clock := int32(3) // CLOCK_MONOTONIC, which x/sys does not name on every system
	switch runtime.GOOS {
	case "linux":
		clock = 1
	case FreeBSD:
		clock = 4
	case MacOS:
		clock = 6
	}
	var reading unix.Timespec
	_ = unix.ClockGettime(clock, &reading) // fails only for an unknown clock
	return time.Duration(reading.Nano())
}
