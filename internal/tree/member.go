package tree

import (
	"errors"
	"os"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/platform"
	"github.com/diewith/diewith/internal/proc"
	"github.com/diewith/diewith/pidfd"
)

// Finder finds the live processes of a run.
type Finder interface {
	// Walk visits them, parents first. It reports whether the walk was calm:
	// one that saw processes die or move may have missed others.
	Walk(visit func(*Member)) (calm bool)
}

// Member is a process that has been proved to belong to the run.
type Member struct {
	PID int
	// Parent is nil if the parent is not a member: this is the command, or an
	// orphan.
	Parent *Member

	// pinned says that PID cannot change hands during the walk, as it is our
	// own child and only we reap those.
	pinned bool
	// byDescent says that it was proved by being Parent's child.
	byDescent bool
	// session stands in for a birth where there is no table to read one from.
	session int
	// late is likewise the finder's word that it was born during the stop.
	late bool
	// dying is the visitor's word that it has just been told to exit.
	dying bool

	info     proc.Info
	infoRead bool
}

// Info returns the process's row. Only its PID is set if that is unreadable.
func (m *Member) Info() proc.Info {
	if !m.infoRead {
		m.info, _ = proc.Read(m.PID)
		m.info.PID, m.infoRead = m.PID, true
	}
	return m.info
}

// String gives the name and PID. The name is untrusted text.
func (m *Member) String() string {
	if m.PID < 0 {
		return "process group " + strconv.Itoa(-m.PID)
	}
	if name := m.Info().Name; name != "" {
		return name + " (" + strconv.Itoa(m.PID) + ")"
	}
	return "process " + strconv.Itoa(m.PID)
}

// Signal sends the signals in order. The error is os.ErrProcessDone if the
// process has gone, and matches os.ErrPermission if we may not signal it.
func (m *Member) Signal(sigs ...syscall.Signal) error {
	send := func(sig syscall.Signal) error { return unix.Kill(m.PID, sig) }
	if !m.pinned {
		// The handle is opened before the check, so that what passes the
		// check is what gets the signal.
		if handle := openHandle(m.PID); handle != nil {
			defer handle.Close()
			send = handle.Signal
		}
		if !m.unchanged() {
			return os.ErrProcessDone
		}
	}
	for i, sig := range sigs {
		switch err := send(sig); {
		case err == nil:
		case i > 0:
			return nil // the first signal has ended it already
		case errors.Is(err, unix.ESRCH):
			return os.ErrProcessDone
		default:
			return err
		}
	}
	return nil
}

func openHandle(pid int) *pidfd.Handle {
	if platform.CheckPidfd() != nil {
		return nil
	}
	handle, _ := pidfd.Open(pid)
	return handle
}

// unchanged reports whether PID still means the process that was proved.
func (m *Member) unchanged() bool {
	switch {
	case m.pinned:
		return true
	case m.session != 0:
		session, err := unix.Getsid(m.PID)
		return err == nil && session == m.session
	}
	now, err := proc.Read(m.PID)
	if err != nil || !proc.SameBirth(now.Birth, m.info.Birth) {
		return false
	}
	// Linux counts births in ticks of 10 ms. Where descent is the proof, a PID
	// that was reused within one tick still fails it.
	return !m.byDescent || now.PPID == m.info.PPID || now.PPID == os.Getpid()
}

// Child returns the Member for a child of ours that we have not reaped.
func Child(pid int) *Member { return &Member{PID: pid, pinned: true} }

// Known returns the Member for a process whose identity is on record.
func Known(id proc.Identity) *Member {
	return &Member{PID: id.PID, info: proc.Info{Identity: id}, infoRead: true}
}
