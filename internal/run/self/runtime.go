// Package self looks after diewith's own Go runtime: its threads, descriptors and settings.
package self

import (
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/diewith/diewith/internal/end/watch"
	"github.com/diewith/diewith/internal/sys/signals"
)

// runtimeVariables are meant for the command, if it is written in Go.
var runtimeVariables = [...]string{"GOMAXPROCS", "GOGC", "GOMEMLIMIT", "GODEBUG", "GOTRACEBACK"}

// HelperEnvironment turns the command's environment into that of a keeper or a
// gate. It keeps the run's marker, so that a gate can be found by it too.
func HelperEnvironment(environment []string) []string {
	return append(slices.DeleteFunc(slices.Clone(environment), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(runtimeVariables[:], name)
	}), "GOMAXPROCS=1")
}

// UseOneProcessor must come before any work that may need the collector, which starts a thread
// for each Go processor.
func UseOneProcessor() { runtime.GOMAXPROCS(1) }

// SettleRuntime undoes, in the process that the launcher started, the settings that were meant
// for the command. An idle front keeps two processors, as giving up one costs 100 kB.
func SettleRuntime() {
	if runtime.GOMAXPROCS(0) > 2 {
		UseOneProcessor()
	}
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		debug.SetGCPercent(100)
		debug.SetMemoryLimit(1 << 62)
	}
}

// ReserveThreads has the runtime start every thread that the run will need. It
// aborts if it cannot start one, and the tree may use up the process limit. The
// caller must be locked to its thread, or it would go on from one of the new ones.
func ReserveThreads() {
	// The caller's own thread runs nothing else, so the collector and the log's writer share
	// another. While that one is blocked in a write, the runtime needs a second.
	spare := int32(2)
	if !signals.OwnHandler {
		spare += 3 // os/signal passes each signal through two more goroutines
	}
	var started atomic.Int32
	done := make(chan struct{})
	// A wait in a system call holds its thread, so the next goroutine gets a new one.
	for range spare {
		go func() {
			if started.Add(1) == spare {
				close(done)
			}
			for started.Load() < spare {
				watch.Await(nil, 10*time.Millisecond)
			}
		}()
	}
	<-done
}
