// Package plan says what a run is to do. A Request is what the user asked for. A
// Plan is that, worked out for one run as the options of the packages that do the
// work. Package role turns the one into the other, and nothing below it sees a
// Request. A Plan does not change once the keeper has it.
package plan

import (
	"errors"
	"fmt"
	"syscall"
	"time"
	"unicode/utf8"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/end/limit"
	"github.com/diewith/diewith/internal/end/stop"
	"github.com/diewith/diewith/internal/end/tree"
	"github.com/diewith/diewith/internal/end/watch"
	"github.com/diewith/diewith/internal/format/eventlog"
	"github.com/diewith/diewith/internal/run/launch"
	"github.com/diewith/diewith/internal/run/supervise"
)

// Request is what the user asked for. Start from NewRequest.
type Request struct {
	launch.Command
	Watch watch.Options
	// WatchFd is a pipe or socket whose other end is watched, or -1.
	WatchFd int
	// Linger runs from the closing of that end to a stop, so that the command can
	// exit unaided. 0 means the grace period.
	Linger time.Duration

	// Grace runs from the first signal of a stop; stop.Forever never kills.
	Grace time.Duration
	// GraceGiven makes Grace apply to PID 1's SIGTERM as well.
	GraceGiven bool
	// StopDelay runs from diewith's first SIGTERM until it is acted on.
	StopDelay  time.Duration
	StopSignal syscall.Signal
	// Order, if empty, is parents-first, which as PID 1 follows main-first.
	Order   stop.Order
	WaitAll bool
	Spare   tree.SpareRules
	// EndDetached ends even what an agent has detached.
	EndDetached bool
	Contain     Containment
	Forward     supervise.Forwarding
	Limits      limit.Limits
	// OKExits are the command's statuses that are reported as 0.
	OKExits []int
	// Timeout, if not 0, runs from the command's start to a stop.
	Timeout             time.Duration
	Reraise, FailOnLeak bool
	// StatusFd takes the run's events, unless it is 0.
	StatusFd int
	// ControlFd is the socket that package control reads, unless it is 0.
	ControlFd int
	// OnStop is a shell command to run when the tree is gone.
	OnStop  string
	Replace bool

	// Name defaults to the command's base name.
	Name, Scope string
	Log         eventlog.Options
	Trace       bool

	// Executable runs this program again; "" means look for it.
	Executable string
	// LedgerDirectory, if set, takes the record whatever our environment says.
	LedgerDirectory string
	// Unrecorded keeps the run out of the ledger.
	Unrecorded bool
}

// NewRequest returns the defaults.
func NewRequest() Request {
	return Request{
		Watch: watch.Options{FindLauncher: true}, WatchFd: -1, Grace: stop.DefaultGrace, StopSignal: unix.SIGTERM,
		Spare: tree.SpareRules{InUse: tree.JobsInUse},
	}
}

// asksToSpare reports whether more is to be spared than by default.
func (r *Request) asksToSpare() bool { return r.Spare.Standing() || r.Spare.InUse == tree.AllInUse }

// Containment is a kernel boundary around the tree. The zero value is none.
type Containment string

// The boundaries.
const (
	PIDNamespace Containment = "pidns"
	Cgroup       Containment = "cgroup"
)

// Unavailable explains that the boundary cannot be had.
func (c Containment) Unavailable(err error) error {
	return fmt.Errorf("--contain %s is unavailable: %w", c, err)
}

// maxLabel bounds Name and Scope, and so a ledger record.
const maxLabel = 255

// Check reports settings that make no sense together.
func (r *Request) Check() error {
	switch {
	case len(r.Args) == 0:
		return errors.New("no command was given; put one after --")
	case len(r.Name) > maxLabel || len(r.Scope) > maxLabel:
		return fmt.Errorf("a name or scope is longer than %d bytes; shorten it", maxLabel)
	case !utf8.ValidString(r.Name) || !utf8.ValidString(r.Scope):
		return errors.New("a name or scope is not UTF-8 text, so ps and stop could not select it; choose another")
	case r.Replace && r.Name == "":
		return errors.New("--replace needs to know which run to replace; add --name NAME")
	case r.StopSignal <= 0 || r.StopSignal == unix.SIGSTOP || r.StopSignal == unix.SIGCONT:
		return errors.New("that stop signal cannot ask a process to exit; use one such as TERM, INT or HUP")
	case r.Contain != "" && r.asksToSpare():
		return fmt.Errorf("--contain %s ends every process, so it cannot spare any; drop it, or --spare, --spare-in-use and --spare-detached", r.Contain)
	case r.Watch.CreateTime != 0 && r.Watch.Launcher == 0 && len(r.Watch.Others) != 1:
		return errors.New("--create-time describes one process; give it with --ppid, or with exactly one --pid")
	}
	return r.Spare.Check()
}
