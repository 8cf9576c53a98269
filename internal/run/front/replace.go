package front

import (
	"os"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/end/stop"
	"github.com/diewith/diewith/internal/end/watch"
	"github.com/diewith/diewith/internal/sys/signals"
	"github.com/diewith/diewith/internal/sys/spawn"
)

// makeRoom waits for replace to end the earlier runs. It gives up at a signal that
// would have ended a direct run, and keeps the others for the command.
func (f *front) makeRoom(replace func() error) error {
	var ends [2]int
	if err := unix.Pipe(ends[:]); err != nil {
		return os.NewSyscallError("pipe", err)
	}
	defer unix.Close(ends[0])
	done := make(chan error, 1)
	go func() {
		defer unix.Close(ends[1])
		done <- replace()
	}()
	for len(done) == 0 {
		watch.Await([]unix.PollFd{{Fd: int32(ends[0]), Events: unix.POLLIN}, signals.PollFd()}, stop.Forever)
		f.early = signals.Take(f.early)
		for _, arrival := range f.early {
			if sig := arrival.Signal; sig == unix.SIGTERM || sig == unix.SIGINT || sig == unix.SIGHUP || sig == unix.SIGQUIT {
				return spawn.Failure{Code: 128 + int(sig), Errno: unix.EINTR, Text: "got " + signals.Name(sig) + " while waiting for the earlier run to end"}
			}
		}
	}
	return <-done
}
