package standin

import (
	"runtime"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/end/stop"
	"github.com/diewith/diewith/internal/end/tree"
	"github.com/diewith/diewith/internal/end/watch"
	"github.com/diewith/diewith/internal/run/self"
	"github.com/diewith/diewith/internal/sys/signals"
	"github.com/diewith/diewith/internal/sys/spawn"
)

// Pause runs no command, and reaps orphans until SIGTERM or SIGINT.
func Pause() error {
	runtime.LockOSThread()
	if err := signals.Catch(); err != nil {
		return err
	}
	signals.CatchRest()
	self.SettleRuntime()
	self.ReserveThreads()
	spawn.Release()
	spawn.LeaveDirectory()
	fds := []unix.PollFd{signals.PollFd()}
	var arrivals []signals.Arrival
	for {
		if change, _ := tree.Reap(); change.PID == 0 {
			watch.Await(fds, stop.Forever)
		}
		arrivals = signals.Take(arrivals[:0])
		for _, arrival := range arrivals {
			if arrival.Signal == unix.SIGTERM || arrival.Signal == unix.SIGINT {
				return nil
			}
		}
	}
}
