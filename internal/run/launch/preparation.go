package launch

import (
	"os"
	"runtime"
	"runtime/debug"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/sys/signals"
)

// Preparation is what the command cannot inherit through diewith's own processes.
// The gate applies it just before the exec.
type Preparation struct {
	// Ignored lists signals to ignore. The Go runtime resets most of those that we inherit.
	Ignored []syscall.Signal
	// ResourceLimits may be too tight for the Go runtime to start under.
	ResourceLimits []ResourceLimit
}

// ResourceLimit holds the arguments of setrlimit.
type ResourceLimit struct {
	Resource int
	Bounds   unix.Rlimit
}

func (p Preparation) needsGate() bool { return len(p.Ignored)+len(p.ResourceLimits) > 0 }

func (p Preparation) apply() error {
	for _, sig := range p.Ignored {
		signals.Ignore(sig)
	}
	if len(p.ResourceLimits) > 0 {
		reserveHeap()
	}
	for _, limit := range p.ResourceLimits {
		err := unix.Setrlimit(limit.Resource, &limit.Bounds)
		if err != nil {
			return os.NewSyscallError("setrlimit", err)
		}
	}
	return nil
}

// reserveHeap leaves the heap with room for the exec's copy of the arguments. Under
// a limit on memory, the runtime would abort if it had to map more.
func reserveHeap() {
	debug.SetGCPercent(-1)
	runtime.KeepAlive(make([]byte, 8<<20))
	runtime.GC()
}
