package diewith

import (
	"cmp"
	"syscall"
	"time"

	"github.com/diewith/diewith/internal/end/stop"
)

// Options adjust a run. The zero value gives the defaults of the diewith command.
type Options struct {
	// Name is the run's name in a Group and in `diewith ps`. The default is the
	// command's base name.
	Name string
	// Scope labels a set of runs, such as one profile's servers.
	Scope string
	// Grace runs from a stop's first signal to SIGKILL. Zero means 3 seconds,
	// and a negative value means no time at all.
	Grace time.Duration
	// StopSignal is sent in place of SIGTERM, unless it is 0.
	StopSignal syscall.Signal
	// Order says who gets a stop's first signal. The default is [OrderParentsFirst].
	Order Order
	// Timeout, unless it is 0, runs from the command's start to a stop. The watcher
	// then exits with the status 124.
	Timeout time.Duration
	// OnStop is a shell command that runs once the tree is gone, however the run ended,
	// in the command's directory and environment. It gets 30 seconds, or Grace if that
	// is longer, and the run ends only after it.
	OnStop string
	// Contain has the kernel hold the tree, on Linux. It excludes the Spare options.
	// Where it is unavailable, nothing is started.
	Contain Containment
	// Spare lists regular expressions. A descendant whose command line matches
	// one is left running, with its own descendants.
	Spare []string
	// SpareDetached leaves running the descendants in a session of their own.
	SpareDetached bool
	// SpareInUse leaves running any descendant that someone outside the tree is using: one
	// with a window, or with a client on its Unix socket. Without it, that holds only for
	// jobs, which have a process group of their own or have lost their parent. The BSDs
	// do not show use, so nothing is spared there.
	SpareInUse bool
	// SpareNothing ends even what is spared by default: the jobs that are in use, and
	// what an agent has detached. It excludes the other Spare options.
	SpareNothing bool
	// MaxMemory, in bytes, and MaxProcesses limit the run, unless they are 0. When it
	// is found over one, the job that holds the most is ended, and the command goes
	// on. If the command itself holds the most, the run ends with the status 122.
	MaxMemory, MaxProcesses uint64
	// LogFile takes diewith's own lines, which otherwise go to the command's stderr.
	// It is appended to, and os.DevNull discards them.
	LogFile string
}

// Order is the order of a stop.
type Order string

// The orders.
const (
	// OrderParentsFirst leaves the children of a process that handles the stop signal
	// to it, for half of the grace period, and lets filters such as tee finish.
	OrderParentsFirst Order = "parents-first"
	// OrderAll signals every process at once.
	OrderAll Order = "all"
	// OrderMainFirst signals the rest only once the command has exited. Each of the
	// two steps has a grace period.
	OrderMainFirst Order = "main-first"
)

// Containment is a kernel boundary around a tree. The zero value is none.
type Containment string

// The boundaries.
const (
	// ContainPIDNamespace puts the tree in a PID namespace of its own, which the kernel
	// empties even if both watchers are killed. It needs root or user namespaces.
	ContainPIDNamespace Containment = "pidns"
	// ContainCgroup puts it in a new cgroup, which is killed as a whole. It needs
	// Linux 5.14, and a cgroup v2 that the user may write to.
	ContainCgroup Containment = "cgroup"
)

func (o Options) spares() bool { return len(o.Spare) > 0 || o.SpareDetached || o.SpareInUse }

// longestStop is the time from a stop's first signal to its last.
func (o Options) longestStop() time.Duration {
	grace := min(o.grace(), stop.Forever/4)
	if o.Order == OrderMainFirst {
		grace *= 2
	}
	return grace + 2*stop.DrainTime // the last reader of a chain gets a second turn
}

func (o Options) grace() time.Duration { return max(cmp.Or(o.Grace, stop.DefaultGrace), 0) }
