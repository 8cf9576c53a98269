package fallback

import (
	"errors"
	"fmt"
	"math"
	"os"
	"time"

	"github.com/diewith/diewith/internal/sys/proc"
)

// Process names one process. It holds no resources and may be copied and used
// concurrently. The zero Process names none, and is gone.
type Process struct {
	id proc.Identity
	// pinned is false if the create time could not be read.
	pinned bool
	// witness is a child of a process that even signal 0 cannot see.
	witness proc.Identity
}

// Find pins the process that has the PID now. The error wraps
// [os.ErrProcessDone] if there is none or it is a zombie, and [os.ErrInvalid]
// if the number cannot be a PID.
//
// If the process exists but the process table is unreadable or hides it, Find
// still succeeds. That Process is checked by signal 0 alone, so it seems alive
// while it is a zombie or its PID is in use again, and its CreateTime fails.
//
// FreeBSD can be set to hide other users' processes from signal 0 as well. Of
// those, only the caller's parent is found, and its exit is seen only for as
// long as the caller lives.
func Find(pid int) (Process, error) {
	if !validPID(pid) {
		return Process{}, fmt.Errorf("find process %d: %w", pid, os.ErrInvalid)
	}
	info, err := proc.Read(pid)
	switch {
	case errors.Is(err, errors.ErrUnsupported) && !canProbe:
		return Process{}, fmt.Errorf("find process %d: %w", pid, err)
	case err == nil && !info.Zombie:
		return Process{id: info.Identity, pinned: true}, nil
	case err != nil && vacant(pid) && pid == os.Getppid():
		// FreeBSD's security.bsd.see_other_uids=0 hides a parent this well.
		return Process{id: proc.Identity{PID: pid}, witness: self()}, nil
	case err == nil, errors.Is(err, proc.ErrGone), vacant(pid):
		return Process{}, fmt.Errorf("find process %d: %w", pid, os.ErrProcessDone)
	}
	return Process{id: proc.Identity{PID: pid}}, nil
}

// PID returns the process's ID.
func (p Process) PID() int { return p.id.PID }

// Gone reports whether the process has certainly exited: its PID no longer
// exists, is a zombie with no live thread, or belongs to a later process. A
// failed read is not a death.
func (p Process) Gone() bool {
	switch {
	case p.id.PID == 0:
		return true
	case p.witness.PID == os.Getpid():
		return os.Getppid() != p.id.PID
	case p.witness.PID != 0:
		child, err := proc.Read(p.witness.PID)
		return err == nil && !child.Zombie && child.Is(p.witness) && child.PPID != p.id.PID
	case p.pinned && proc.Check() == nil:
		return p.id.Gone()
	}
	return vacant(p.id.PID)
}

// CreateTime returns when the process started, as psutil's create_time does.
// The result can change when the clock is set, so it is for display; use
// [Process.Gone] to tell processes apart.
func (p Process) CreateTime() (time.Time, error) {
	if !p.pinned {
		return time.Time{}, fmt.Errorf("the process table did not show process %d", p.id.PID)
	}
	return proc.CreateTime(p.id.Birth)
}

// self has no birth if the table is unreadable, and then nobody can check it.
func self() proc.Identity {
	info, _ := proc.Read(os.Getpid())
	return proc.Identity{PID: os.Getpid(), Birth: info.Birth}
}

// validPID excludes the numbers that kill(2) would truncate or take for a group.
func validPID(pid int) bool { return pid > 0 && pid <= math.MaxInt32 }
