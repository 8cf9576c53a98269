package tree

import (
	"syscall"

	"github.com/diewith/diewith/internal/sys/proc"
)

// Command is the process that a run began with: a *Child, a Process or Gone.
type Command interface {
	// Info returns its row as it was when the run began.
	Info() proc.Info
	// Exited reports whether it is gone. Unlike Member, it leaves no garbage, which
	// would grow a keeper that asks after every orphan.
	Exited() bool
	// Member returns nil once it is gone.
	Member() *Member
	// SignalGroup signals the process group that is its alone. It reports false
	// if there is none, or nothing proves that the number is still that group's.
	SignalGroup(syscall.Signal) bool
}

// Process is a command that is not our child, and is known by its start time.
type Process proc.Info

// Info implements Command.
func (p Process) Info() proc.Info { return proc.Info(p) }

// Exited implements Command.
func (p Process) Exited() bool { return p.Gone() }

// Member implements Command.
func (p Process) Member() *Member {
	if p.Exited() {
		return nil
	}
	now, _ := proc.Read(p.PID)
	return memberOf(Kernel(), proc.Info{Identity: p.Identity, Name: now.Name}, nil)
}

// SignalGroup implements Command.
func (Process) SignalGroup(syscall.Signal) bool { return false }

// Gone is a command that has exited, or that we cannot identify.
type Gone struct{ Process }

// Exited implements Command.
func (Gone) Exited() bool { return true }

// Member implements Command.
func (Gone) Member() *Member { return nil }

// Reclaim finds a command that a killed keeper had started. The keeper may have
// reaped it, so its PID alone proves nothing.
func Reclaim(command proc.Info) Command {
	process := Process(command)
	now, err := proc.Read(command.PID)
	same := err == nil && now.Is(command.Identity)
	switch ours, _ := childState(command.PID); {
	case command.PID <= 0:
	// With no table to ask, a child of ours is at least a member of the tree.
	case ours && (same || proc.Check() != nil):
		return Spawned(command)
	case same:
		return process
	}
	return Gone{process}
}
