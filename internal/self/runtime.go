// Package self looks after diewith's own process: its Go runtime and its name.
package self

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/signals"
	"github.com/diewith/diewith/internal/watch"
)

// processors is our GOMAXPROCS. With two, a blocked log never keeps the loop from
// running; with more, the collector would start a thread for each.
const processors = 2

// runtimeVariables are meant for the command, if it is written in Go.
var runtimeVariables = [...]string{"GOMAXPROCS", "GOGC", "GOMEMLIMIT", "GODEBUG", "GOTRACEBACK"}

// HelperEnvironment turns the command's environment into that of a keeper or a
// gate. It keeps the run's marker, so that a gate can be found by it too.
func HelperEnvironment(environment []string) []string {
	return append(slices.DeleteFunc(slices.Clone(environment), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(runtimeVariables[:], name)
	}), "GOMAXPROCS=2")
}

// SettleRuntime undoes, in the process that the launcher started, the settings
// that were meant for the command.
func SettleRuntime() {
	if runtime.GOMAXPROCS(0) != processors {
		runtime.GOMAXPROCS(processors)
	}
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		debug.SetGCPercent(100)
		debug.SetMemoryLimit(1 << 62)
	}
}

// ReserveThreads has the runtime start every thread that the run will need. It
// aborts if it cannot start one, and the tree may use up the process limit.
func ReserveThreads() {
	// The loop's own thread runs nothing else. So the collector needs one for each
	// processor and one to hand over to, and the log's writer needs one.
	spare := int32(4)
	if !signals.OwnHandler {
		spare = 7 // os/signal passes each signal through two more goroutines
	}
	// Waiting on a pipe keeps the caller on the first thread, as a channel would
	// not. The kernel gives signals to that one, so each then wakes one thread.
	var done [2]int
	if unix.Pipe(done[:]) != nil {
		return // the spawn will say that descriptors have run out
	}
	defer unix.Close(done[0])
	var started atomic.Int32
	for range spare {
		go func() {
			if started.Add(1) == spare {
				_ = unix.Close(done[1])
			}
			for hold := true; hold; hold = started.Load() < spare {
				watch.Await(nil, 10*time.Millisecond) // holds a thread meanwhile
			}
		}()
	}
	for {
		if _, err := unix.Read(done[0], make([]byte, 1)); !errors.Is(err, unix.EINTR) {
			return
		}
	}
}

// CheckDescriptors says if the limit on open files is too low for a run. The
// runtime would abort when it could not open its own two.
func CheckDescriptors() error {
	const needed, roomy = 9, 64
	limit := unix.Rlimit{Cur: roomy}
	if _ = unix.Getrlimit(unix.RLIMIT_NOFILE, &limit); limit.Cur >= roomy {
		return nil
	}
	free := 0
	for fd := range uintptr(limit.Cur) {
		if _, err := unix.FcntlInt(fd, unix.F_GETFD, 0); err != nil {
			free++
		}
	}
	if free >= needed {
		return nil
	}
	return fmt.Errorf("too many open files: diewith needs %d more than the limit of %d allows; "+
		"set the limit inside instead, as in: diewith -- sh -c 'ulimit -n %[2]d; exec COMMAND'", needed-free, limit.Cur)
}
