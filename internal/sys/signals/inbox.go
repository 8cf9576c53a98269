package signals

import (
	"os"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Sender says who sent a signal.
type Sender uint8

// The senders. The handlers in assembly rely on these values.
const (
	FromProcess Sender = 0
	FromKernel  Sender = 1 // a terminal's signals come from the kernel
	FromUnknown Sender = 2
)

// Arrival is one caught signal.
type Arrival struct {
	Signal syscall.Signal
	Sender Sender
}

// Dispositions belong to the process, so this state does too. Counting, rather
// than queueing, means that no flood of one signal can push out another.
var (
	counts [realTimeMax + 1][4]atomic.Uint32
	// Each signal also writes its number to this pipe, which gives the order.
	wakeRead, wakeWrite int32
	// flooded says that the counts may hold signals that the pipe does not.
	flooded bool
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

// Take appends the signals caught since the last call, in the order of their coming.
func Take(arrivals []Arrival) []Arrival {
	// The kernel merges ordinary signals too. Without a limit, a flood would
	// keep the caller from ever looking at anything else.
	const mostRepeats = 64
	var (
		order   [1024]byte
		repeats [len(counts)]int
	)
	take := func(sig syscall.Signal) (found bool) {
		for sender := range FromUnknown + 1 {
			if count := &counts[sig][sender]; count.Load() > 0 {
				repeats[sig]++
				if sig < 32 && (repeats[sig] == mostRepeats || sig == unix.SIGCHLD) {
					count.Store(1)
				}
				count.Add(^uint32(0))
				arrivals = append(arrivals, Arrival{sig, sender})
				return true
			}
		}
		return false
	}
	n, _ := unix.Read(int(wakeRead), order[:]) // whatever is left only wakes us again
	for _, sig := range order[:max(n, 0)] {
		if sig >= 32 || repeats[sig] < mostRepeats {
			take(syscall.Signal(sig))
		}
	}
	flooded = flooded || n == len(order) || slices.Max(repeats[:]) >= mostRepeats
	if !flooded {
		return arrivals
	}
	// A signal that found the pipe full is only in the counts.
	flooded = false
	for sig := range syscall.Signal(len(counts)) {
		for repeats[sig] < mostRepeats && take(sig) {
			continue
		}
		flooded = flooded || repeats[sig] >= mostRepeats
	}
	if flooded {
		wake(0)
	}
	return arrivals
}

func wake(sig syscall.Signal) {
	_, _ = unix.Write(int(wakeWrite), []byte{byte(sig)}) // a full pipe is awake already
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

// SuspendGroup sends SIGTSTP to our process group, as a terminal does for Ctrl-Z, and
// returns once we are continued. The kernel ignores it if no shell could continue us.
func SuspendGroup() {
	_ = unix.Kill(0, unix.SIGTSTP) // we may always signal ourselves
	// Another thread may take the signal, and stop this one a moment later.
	time.Sleep(100 * time.Millisecond)
}
