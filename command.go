package diewith

import (
	"cmp"
	"errors"
	"os/exec"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/diewith/diewith/internal/stop"
)

// ErrNoInit says that [Init] has not been called.
var ErrNoInit = errors.New("diewith: call diewith.Init first in main (or in TestMain) before starting a command")

var initialized atomic.Bool

// Init must be the first call in main. In an ordinary start it returns at once.
// When this package has run the program again to watch a command, it does that
// job and exits. Package initialisers run in those processes too, so they must
// not have effects such as writing to stdout.
func Init() {
	serve()
	initialized.Store(true)
}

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
}

func (o Options) grace() time.Duration { return max(cmp.Or(o.Grace, stop.DefaultGrace), 0) }

// Wrap changes cmd so that its tree dies with this process. Use it where other
// code, such as an MCP SDK, will start cmd.
//
// It replaces cmd.Path and cmd.Args; every other field keeps its meaning.
// cmd.Process will be the watcher, which passes signals on, and exits once the
// tree is gone with the command's status, or 128+N if signal N killed that.
// Killing it ends the tree gracefully. When it decides to end a tree, it says
// why in one line on cmd.Stderr.
func Wrap(cmd *exec.Cmd, options Options) error { return wrap(cmd, options, 0) }

// Start is [Wrap] and then cmd.Start. Call cmd.Wait as usual.
func Start(cmd *exec.Cmd, options Options) error {
	if err := Wrap(cmd, options); err != nil {
		return err
	}
	return cmd.Start()
}
