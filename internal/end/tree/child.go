package tree

import (
	"errors"
	"runtime"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/end/result"
	"github.com/diewith/diewith/internal/sys/proc"
	"github.com/diewith/diewith/subreaper"
)

// The kernel does not reuse a child's PID until its parent has reaped it. diewith reaps only through
// this file, so it always knows whether a child's PID is still safe to signal.
var (
	spawned []*Child
	// reaps counts the children that have been reaped.
	reaps uint64
)

// Child is a process that we started. It can be signalled until it is reaped.
type Child struct {
	// BeforeReap, if set, is called once the child has exited and while its PID is
	// still reserved. Not every system can tell the status by then.
	BeforeReap func(result.Status)
	// Group, if not 0, is a process group that was made for the child, and that the child does not
	// lead. The group's number cannot be reused while the child is in it.
	Group int

	info   proc.Info
	status result.Status
}

// Spawned returns the Child for a process that we have started and not reaped.
func Spawned(info proc.Info) *Child {
	child := &Child{info: info}
	spawned = append(spawned, child)
	return child
}

// SpawnedPID is Spawned for a child of which only the PID is wanted.
func SpawnedPID(pid int) *Child { return Spawned(proc.Info{Identity: proc.Identity{PID: pid}}) }

// Info implements Command.
func (c *Child) Info() proc.Info { return c.info }

// Status is known once the child has been reaped.
func (c *Child) Status() result.Status { return c.status }

// Exited implements Command.
func (c *Child) Exited() bool { return c.status.Known }

// Member implements Command.
func (c *Child) Member() *Member {
	if c.Exited() {
		return nil
	}
	return ownChild(Kernel(), c.info.PID)
}

// SignalGroup implements Command.
func (c *Child) SignalGroup(sig syscall.Signal) bool {
	if c.status.Known {
		return false
	}
	if group, _ := proc.Group(c.info.PID); c.Group != 0 && group == c.Group {
		return unix.Kill(-group, sig) == nil
	}
	return unix.Kill(-c.info.PID, sig) == nil
}

func ownChild(system System, pid int) *Member {
	return &Member{host: system, pid: pid, proof: unreaped(system.Reaps())}
}

// unreaped is the proof of our own child. Its value is how many children we had reaped when we found
// it. If we have reaped another since, the PID is checked again.
type unreaped uint64

func (u unreaped) holds(m *Member) bool {
	if uint64(u) == m.system().Reaps() {
		return true
	}
	ours, _ := m.system().ChildState(m.pid)
	return ours && m.info.Birth != 0 && sameBirth{}.holds(m)
}

func (unreaped) send(m *Member, sig syscall.Signal) error { return m.system().Kill(m.pid, sig) }

// Change is a child's exit, stop or continuation.
type Change struct {
	subreaper.Change
	// Child is nil for a process that we did not start.
	Child *Child
}

// Exited reports whether the child has been reaped.
func (c Change) Exited() bool { return c.Status.Exited() || c.Status.Signaled() }

// StopSignal returns the signal that stopped the child, or 0.
func (c Change) StopSignal() syscall.Signal {
	switch {
	case c.Status.Stopped():
		return c.Status.StopSignal()
	case c.Status.Continued() && runtime.GOOS != "linux":
		return unix.SIGSTOP // which is how package syscall reads it there
	}
	return 0
}

// Reap is subreaper.Reap for a process that signals its children.
func Reap() (change Change, err error) {
	if i := slices.IndexFunc(spawned, func(c *Child) bool { return c.BeforeReap != nil }); i >= 0 {
		change.Change, err = reapAfterNotice(spawned[i])
	} else {
		change.Change, err = subreaper.Reap()
	}
	if change.PID == 0 {
		return change, err
	}
	if i := slices.IndexFunc(spawned, func(c *Child) bool { return c.info.PID == change.PID }); i >= 0 {
		change.Child = spawned[i]
	}
	if change.Exited() {
		reaps++
		if change.Child != nil {
			change.Child.reaped(change.Status)
		}
	}
	return change, nil
}

// Wait blocks until the child has exited, and reaps it.
func (c *Child) Wait() {
	var status syscall.WaitStatus
	for !c.status.Known {
		if _, err := syscall.Wait4(c.info.PID, &status, 0, nil); !errors.Is(err, unix.EINTR) {
			reaps++
			c.reaped(status)
		}
	}
}

func (c *Child) reaped(status syscall.WaitStatus) {
	c.status = result.Status{Wait: status, Known: true}
	spawned = slices.DeleteFunc(spawned, func(other *Child) bool { return other == c })
}
