package engine

import (
	"runtime"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// now reads a clock that nobody sets and that, unlike time.Now's monotonic
// part, means the same in the front as in the keeper.
func now() time.Duration {
	var reading unix.Timespec
	_ = unix.ClockGettime(clockMonotonic, &reading) // fails only for an unknown clock
	return time.Duration(reading.Nano())
}

func exited(status syscall.WaitStatus) bool { return status.Exited() || status.Signaled() }

// stopSignal returns the signal that stopped a child, or 0.
func stopSignal(status syscall.WaitStatus) syscall.Signal {
	switch {
	case status.Stopped():
		return status.StopSignal()
	case status.Continued() && runtime.GOOS != "linux":
		return unix.SIGSTOP // which is how package syscall reads it there
	}
	return 0
}
