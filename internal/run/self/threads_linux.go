package self

import (
	"math"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/sys/signals"
)

// The private forms of FUTEX_WAIT and FUTEX_WAKE, which x/sys/unix does not name.
const futexWait, futexWake = 128, 129

// ReserveThreads has the runtime start every thread that the run will need. It
// aborts if it cannot start one, and the tree may use up the process limit. The
// caller must be locked to its thread, or it would go on from one of the new ones.
func ReserveThreads() {
	// The caller's own thread runs nothing else. One more waits for the collector's timers, and one
	// may be blocked in a write to the log. The runtime then needs a third to hand its processor to.
	spare := uint32(3)
	if !signals.OwnHandler {
		spare += 3 // os/signal passes each signal through two more goroutines
	}
	var started atomic.Uint32
	done := make(chan struct{})
	// A wait in a system call holds its thread, so the next goroutine gets a new one. The wait has
	// no timeout, as on a busy machine that would free the thread too soon.
	for range spare {
		go func() {
			if started.Add(1) == spare {
				futex(&started, futexWake, math.MaxInt32)
				close(done)
			}
			for seen := started.Load(); seen < spare; seen = started.Load() {
				futex(&started, futexWait, seen)
			}
		}()
	}
	<-done
}

func futex(word *atomic.Uint32, operation uintptr, value uint32) {
	_, _, _ = unix.Syscall6(unix.SYS_FUTEX, uintptr(unsafe.Pointer(word)), operation, uintptr(value), 0, 0, 0)
}
