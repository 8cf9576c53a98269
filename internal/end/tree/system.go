package tree

import (
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/sys/kernel"
	"github.com/diewith/diewith/internal/sys/platform"
	"github.com/diewith/diewith/internal/sys/proc"
	"github.com/diewith/diewith/pidfd"
)

// System is the clock and the process table that a stop works on. It is [Kernel]
// everywhere but in test/simulator.
type System interface {
	// Now reads a clock that nobody sets, and that is the same in every process.
	Now() time.Duration
	// Mark is the present, for comparing with births.
	Mark() proc.Mark
	// Self is the PID of the process that is doing the stopping.
	Self() int

	// These are the functions of package proc.
	Read(pid int) (proc.Info, error)
	TableSince(proc.Birth) ([]proc.Info, error)
	Activity(pid int) (proc.Activity, error)
	Streams(pid int) proc.Streams
	Environ(pid int) ([]string, error)
	Owner(pid int) (int, error)

	// Family begins a round of questions about children.
	Family() (Family, error)
	// ChildState says whether a process is our child, without reaping it.
	ChildState(pid int) (ours, exited bool)
	// Reaps counts the children that we have reaped.
	Reaps() uint64
	// Kill is kill(2).
	Kill(pid int, sig syscall.Signal) error
	// Pin returns a handle that can reach no later holder of the PID, or nil.
	Pin(pid int) Handle
}

// Family is as proc.Family.
type Family interface {
	Own() []int
	Children(pid int) []int
}

// Handle is as pidfd.Handle.
type Handle interface {
	Signal(syscall.Signal) error
	Close() error
	// IsAlive reports whether the handle is of the process with that serial, and that has not exited.
	IsAlive(serial uint64) bool
}

// Kernel returns the real System.
func Kernel() System { return realSystem{} }

type realSystem struct{}

func (realSystem) Now() time.Duration                               { return kernel.Monotonic() }
func (realSystem) Mark() proc.Mark                                  { return proc.Now() }
func (realSystem) Self() int                                        { return os.Getpid() }
func (realSystem) Read(pid int) (proc.Info, error)                  { return proc.Read(pid) }
func (realSystem) TableSince(since proc.Birth) ([]proc.Info, error) { return proc.TableSince(since) }
func (realSystem) Activity(pid int) (proc.Activity, error)          { return proc.ReadActivity(pid) }
func (realSystem) Streams(pid int) proc.Streams                     { return proc.ReadStreams(pid) }
func (realSystem) Environ(pid int) ([]string, error)                { return proc.Environ(pid) }
func (realSystem) Owner(pid int) (int, error)                       { return proc.Owner(pid) }
func (realSystem) ChildState(pid int) (ours, exited bool)           { return childState(pid) }
func (realSystem) Reaps() uint64                                    { return reaps }
func (realSystem) Kill(pid int, sig syscall.Signal) error           { return unix.Kill(pid, sig) }

func (realSystem) Family() (Family, error) { return proc.NewFamily() }

func (realSystem) Pin(pid int) Handle {
	if handle := openHandle(pid); handle != nil {
		return realHandle{handle}
	}
	return nil
}

type realHandle struct{ *pidfd.Handle }

func (h realHandle) IsAlive(serial uint64) bool {
	var file unix.Stat_t
	exited, _ := h.Exited()
	return !exited && unix.Fstat(h.Fd(), &file) == nil && file.Ino == serial
}

func openHandle(pid int) *pidfd.Handle {
	if platform.CheckPidfd() != nil {
		return nil
	}
	handle, _ := pidfd.Open(pid)
	return handle
}
