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
	// Spare lists regular expressions. A descendant whose command line matches
	// one is left running, with its own descendants.
	Spare []string
	// SpareDetached leaves running the descendants in a session of their own.
	SpareDetached bool
	// MaxMemory, in bytes, and MaxProcesses limit the run, unless they are 0. When it
	// is found over one, the job that holds the most is ended, and the command goes
	// on. If the command itself holds the most, the run ends with the status 122.
	MaxMemory, MaxProcesses uint64
	// LogFile takes diewith's own lines, which otherwise go to the command's stderr.
	// It is appended to, and os.DevNull discards them.
	LogFile string
}

func (o Options) grace() time.Duration { return max(cmp.Or(o.Grace, stop.DefaultGrace), 0) }
