package engine

import (
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/eventlog"
	"github.com/diewith/diewith/internal/proc"
	"github.com/diewith/diewith/internal/stop"
	"github.com/diewith/diewith/internal/tree"
	"github.com/diewith/diewith/internal/watch"
)

// Config describes a run. Start from NewConfig.
type Config struct {
	// File is looked up in PATH; "" means Args[0].
	File string
	Args []string

	Watch watch.Options
	// WatchFd is a pipe or socket whose other end is watched, or -1.
	WatchFd int

	// Grace runs from the first signal of a stop; stop.Forever never kills.
	Grace time.Duration
	// GraceGiven makes Grace apply to PID 1's SIGTERM as well.
	GraceGiven bool
	// StopDelay runs from diewith's first SIGTERM until it is acted on.
	StopDelay  time.Duration
	StopSignal syscall.Signal
	Order      Order
	WaitAll    bool
	Spare      tree.SpareRules
	Contain    Containment

	// Group forwards signals to the command's process group.
	Group    bool
	Rewrites []Rewrite
	// OKExits are the command's statuses that are reported as 0.
	OKExits []int

	// Name defaults to the command's base name.
	Name, Scope string
	Log         eventlog.Options
	Trace       bool

	Init Init

	// The rest is for the library.

	// Executable runs this program again; "" means look for it.
	Executable string
	// LedgerDirectory, if set, takes the record whatever our environment says.
	LedgerDirectory string
	// ForceSignal, if not 0, is not forwarded but ends the grace period.
	ForceSignal syscall.Signal
	// Adoptee, if not zero, is a running process that stands in for a command.
	Adoptee proc.Identity
}

// NewConfig returns the defaults.
func NewConfig() Config {
	return Config{WatchFd: -1, Grace: stop.DefaultGrace, StopSignal: unix.SIGTERM}
}

// Order says who gets a stop's first signal.
type Order string

// The orders. The zero value is MainFirst as PID 1, and All elsewhere.
const (
	All       Order = "all"
	MainFirst Order = "main-first"
)

// Containment is a kernel boundary around the tree. The zero value is none.
type Containment string

// The boundaries.
const (
	PIDNamespace Containment = "pidns"
	Cgroup       Containment = "cgroup"
)

// Rewrite replaces one signal with another on its way to the command. A To of
// 0 drops it.
type Rewrite struct{ From, To syscall.Signal }

// Placement is where the command stands for job control.
type Placement uint8

// The placements.
const (
	// SharedGroup leaves it in our process group, where a direct run would be.
	SharedGroup Placement = iota
	// OwnGroup also gives it the terminal, if that is our stdin and ours to give.
	OwnGroup
	// OwnSession also gives it the terminal, if we lead the terminal's session.
	OwnSession
)

// Init makes a run behave as the simple inits do: one process, which forwards
// every signal, begins no stop, and exits when the command does.
type Init struct {
	Enabled   bool
	Placement Placement
	Subreaper bool
	// ParentSignal is forwarded when our parent dies; 0 watches nothing.
	ParentSignal syscall.Signal
	// SuspendSelf stops us after forwarding SIGTSTP, SIGTTIN or SIGTTOU.
	SuspendSelf bool
	// TermOnExit forwards SIGTERM once the command has exited.
	TermOnExit bool
	// WarnOnReap logs each orphan that is reaped.
	WarnOnReap bool
}

// maxLabel bounds Name and Scope, and so a ledger record.
const maxLabel = 255

// Check reports settings that make no sense together.
func (c *Config) Check() error {
	switch {
	case len(c.Args) == 0 && c.Adoptee.PID == 0:
		return errors.New("no command was given; put one after --")
	case len(c.Name) > maxLabel || len(c.Scope) > maxLabel:
		return fmt.Errorf("a name or scope is longer than %d bytes; shorten it", maxLabel)
	case c.StopSignal <= 0 || c.StopSignal == unix.SIGSTOP || c.StopSignal == unix.SIGCONT:
		return errors.New("that stop signal cannot ask a process to exit; use one such as TERM, INT or HUP")
	case c.Contain != "" && c.Spare.Any():
		return fmt.Errorf("--contain %s ends every process, so it cannot spare any; drop it, or --spare and --spare-detached", c.Contain)
	case c.Watch.CreateTime != 0 && c.Watch.Launcher == 0 && len(c.Watch.Others) != 1:
		return errors.New("--create-time describes one process; give it with --ppid, or with exactly one --pid")
	}
	return c.Spare.Check()
}

func (c *Config) file() string {
	if c.File != "" {
		return c.File
	}
	return c.Args[0]
}

func (c *Config) policy(asPID1 bool) stop.Policy {
	policy := stop.Policy{
		Grace: c.Grace, SignalGrace: c.Grace, Delay: c.StopDelay, WaitAll: c.WaitAll,
		MainFirst: c.Order == MainFirst || c.Order == "" && asPID1,
	}
	if asPID1 && !c.GraceGiven {
		policy.SignalGrace = stop.Forever
	}
	return policy
}

// rewrite returns what the command gets for sig. The last rule wins.
func (c *Config) rewrite(sig syscall.Signal) syscall.Signal {
	to := sig
	for _, rule := range c.Rewrites {
		if rule.From == sig {
			to = rule.To
		}
	}
	return to
}

// CheckNotSetuid refuses to lend this binary's owner's rights to whoever runs
// it, since its whole job is to run any command and to kill.
func CheckNotSetuid() error {
	if os.Getuid() != os.Geteuid() || os.Getgid() != os.Getegid() {
		return errors.New("refusing to run setuid or setgid, which would let anyone run any command as the file's owner; " +
			"clear the bit with chmod ug-s")
	}
	return nil
}
