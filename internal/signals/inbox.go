package signals

import (
	"os"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"
)

// Origin says who sent a signal.
type Origin uint8

// The origins. The handlers in assembly rely on these values.
const (
	FromProcess Origin = 0
	FromKernel  Origin = 1 // a terminal's signals come from the kernel
	FromUnknown Origin = 2
)

// Arrival is one caught signal.
type Arrival struct {
	Signal syscall.Signal
	Origin Origin
}

// Dispositions belong to the process, so this state does too. Counting, rather
// than queueing, means that no flood of one signal can push out another.
var (
	counts [realTimeMax + 1][4]atomic.Uint32
	// A byte on this pipe says that a count may have changed.
	wakeRead, wakeWrite int32
)

// Catch starts to catch every signal that a child would not inherit as
// ignored. Call it once, before spawning, and CatchRest afterwards.
func Catch() error {
	ends, err := wakePipe()
	if err != nil {
		return os.NewSyscallError("pipe", err)
	}
	wakeRead, wakeWrite = int32(ends[0]), int32(ends[1])
	catchUnlessIgnored()
	return nil
}

// PollFd is ready when Take has something to give.
func PollFd() unix.PollFd { return unix.PollFd{Fd: wakeRead, Events: unix.POLLIN} }

// Take appends the signals caught since the last call, lowest first.
func Take(arrivals []Arrival) []Arrival {
	var wakes [256]byte
	_, _ = unix.Read(int(wakeRead), wakes[:]) // whatever is left only wakes us again
	// The kernel merges ordinary signals too. Without a limit, a flood would
	// keep the caller from ever looking at anything else.
	const mostRepeats = 64
	for sig := range counts {
		for origin := range FromUnknown + 1 {
			count := &counts[sig][origin]
			repeats := min(count.Load(), mostRepeats)
			if repeats == 0 {
				continue
			}
			if sig < 32 {
				repeats = min(count.Swap(0), mostRepeats)
			} else if count.Add(-repeats) > 0 {
				wake()
			}
			for range repeats {
				arrivals = append(arrivals, Arrival{syscall.Signal(sig), origin})
			}
		}
	}
	return arrivals
}

func wake() {
	_, _ = unix.Write(int(wakeWrite), []byte{0}) // a full pipe is awake already
}

// ignored holds one bit for each signal that was ignored when we started.
var ignored uint64

func bit(sig syscall.Signal) uint64 { return 1 << (sig - 1) }

// WasIgnored reports whether our launcher had us ignore sig, as nohup does.
func WasIgnored(sig syscall.Signal) bool { return ignored&bit(sig) != 0 }

// Raise sends sig to this process.
func Raise(sig syscall.Signal) { _ = unix.Kill(os.Getpid(), sig) }

func hasInput(fd int) bool {
	ready, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0)
	return ready > 0
}
