package tree

import (
	"cmp"
	"errors"
	"os"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/end/result"
	"github.com/diewith/diewith/internal/sys/proc"
)

// Finder finds the live processes of a run.
type Finder interface {
	// Walk visits them, parents first. It reports whether the tree was steady: a
	// scan that saw a process exit or change its parent may have missed others.
	Walk(visit func(*Member)) (steady bool)
}

// Member is a process, or a process group, that has been proved to be ours.
type Member struct {
	// Parent is nil if the parent is not a member: this is the command, or an
	// orphan.
	Parent *Member

	// children are the member's children, as found by the same walk.
	children []*Member
	// host is the system that it runs on. nil means the Kernel.
	host System

	// pid is negative for a group.
	pid   int
	proof proof
	// bornInStop is set by a finder that has no start times to compare.
	bornInStop bool
	// leftToParent says that this process and its descendants get no stop signal yet, because its
	// parent is expected to stop them.
	leftToParent bool
	// handling says that this process is acting on its stop signal, and so may be stopping its
	// children.
	handling, handlingKnown bool
	// underOnStop caches the Ender's method of that name.
	underOnStop, underOnStopKnown bool
	// reader is set if this process is a reader, or descends from one.
	reader *reader

	info               proc.Info
	held               proc.Streams
	infoRead, heldRead bool
}

func (m *Member) system() System { return cmp.Or(m.host, Kernel()) }

// proof ties a member's number to the process that was found.
type proof interface {
	// holds reports whether the number still means that process.
	holds(*Member) bool
}

// sender is a proof that has a safe way of its own to send a signal.
type sender interface {
	send(*Member, syscall.Signal) error
}

// PID returns the process's ID, for people to read.
func (m *Member) PID() int { return m.pid }

// Info returns the process's row. Only its PID is set if that is unreadable.
func (m *Member) Info() proc.Info {
	if !m.infoRead {
		m.info, _ = m.system().Read(m.pid)
		m.info.PID, m.infoRead = m.pid, true
	}
	return m.info
}

// String gives the name and PID. The name is untrusted text.
func (m *Member) String() string {
	if m.pid < 0 {
		return "process group " + strconv.Itoa(-m.pid)
	}
	return m.Info().Describe()
}

// RowsOf returns the members' rows of the process table.
func RowsOf(members []*Member) []proc.Info {
	rows := make([]proc.Info, len(members))
	for i, member := range members {
		rows[i] = member.Info()
	}
	return rows
}

// NamesOf names members.
func NamesOf(members []*Member) (names result.Names) {
	for _, member := range members {
		names.Add(member.String)
	}
	return names
}

// Signal sends the signals in order. The error is os.ErrProcessDone if the
// process has gone, and matches os.ErrPermission if we may not signal it.
func (m *Member) Signal(sigs ...syscall.Signal) error {
	send := func(sig syscall.Signal) error { return m.system().Kill(m.pid, sig) }
	holds := m.proof.holds
	if own, ok := m.proof.(sender); ok {
		send = func(sig syscall.Signal) error { return own.send(m, sig) }
	} else if handle := m.system().Pin(m.pid); handle != nil {
		// The handle is opened before the check, so that what passes the
		// check is what gets the signal.
		defer handle.Close() //nolint:errcheck // nothing was written
		send = handle.Signal
		if m.info.Serial != 0 {
			holds = func(m *Member) bool { return handle.IsAlive(m.info.Serial) }
		}
	}
	if !holds(m) {
		return os.ErrProcessDone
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

// Known returns the Member for a process whose identity is on record.
func Known(id proc.Identity) *Member { return KnownOn(Kernel(), id) }

// KnownOn is Known on any system.
func KnownOn(system System, id proc.Identity) *Member {
	return memberOf(system, proc.Info{Identity: id}, nil)
}

func memberOf(system System, info proc.Info, parent *Member) *Member {
	return &Member{host: system, pid: info.PID, Parent: parent, proof: sameBirth{}, info: info, infoRead: true}
}

// sameBirth holds while the PID belongs to a live process with the member's identity. A zombie does
// not count: it would accept the signal, and be reported as ended by us.
type sameBirth struct{}

func (sameBirth) holds(m *Member) bool {
	now, err := m.system().Read(m.pid)
	return err == nil && !now.Zombie && now.Is(m.info.Identity)
}

// OwnParent returns the Member for this process's parent, which can be signalled
// only while it is our parent and has that PID.
func OwnParent(pid int) *Member { return &Member{pid: pid, proof: stillParent{}} }

type stillParent struct{}

func (stillParent) holds(m *Member) bool { return m.pid > 0 && os.Getppid() == m.pid }
