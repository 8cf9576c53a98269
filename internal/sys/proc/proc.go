// Package proc reads the process table: /proc on Linux, sysctl on macOS and
// the BSDs. It is the only package that knows how a system describes a process.
//
// It parses /proc itself, because prometheus/procfs would bring package net, and so cgo, into every
// program that uses the library. The tests use procfs as an independent reading.
package proc

import (
	"cmp"
	"errors"
	"strconv"
	"time"
)

// ErrGone says that no process has the PID. Every other error means that the
// table could not be read, which says nothing about the process.
var ErrGone = errors.New("no such process")

// Birth is when a process started, in a unit private to each system. It does
// not move with the clock, and can be compared within one boot only.
type Birth uint64

// Identity names one process within a boot and a PID namespace. Compare two with Is,
// unless both have just been read: one from a record may lack the serial.
type Identity struct {
	PID   int
	Birth Birth
	// Serial tells apart two holders of a PID that were born within one tick of the
	// clock. It is the pidfd's inode number on Linux 6.9 and later, the unique ID on
	// macOS, and 0 where it is unknown.
	Serial uint64
}

// Is reports whether two identities can be of one process.
func (id Identity) Is(other Identity) bool {
	return id.PID == other.PID && SameBirth(id.Birth, other.Birth) && (id.Serial == other.Serial || id.Serial == 0 || other.Serial == 0)
}

// Info is one row of the process table.
type Info struct {
	Identity
	PPID, PGID int
	// SID is 0 where it is unknown, and may be Leaderless.
	SID int
	// TTY is the controlling terminal's device number, or 0 for none.
	TTY uint64
	// Foreground is set while its process group is the one that its terminal gives input to.
	Foreground bool
	// Zombie is set once every thread has exited.
	Zombie bool
	// Stopped is set while job control or a debugger holds the process.
	Stopped bool
	// Name is the kernel's short name for the process. It is untrusted text.
	Name string
	// Lineage is zero except on macOS.
	Lineage Lineage
}

// Describe gives the name and the PID, as in "node (4222)". The name is untrusted text.
func (i Info) Describe() string {
	if i.Name == "" {
		return "process " + strconv.Itoa(i.PID)
	}
	return i.Name + " (" + strconv.Itoa(i.PID) + ")"
}

// ByAge orders processes, the oldest first.
func ByAge(a, b Info) int {
	if a.Birth != b.Birth {
		return cmp.Compare(a.Birth, b.Birth)
	}
	return a.PID - b.PID
}

// PIDs returns the PIDs of some rows.
func PIDs(rows []Info) []int {
	pids := make([]int, len(rows))
	for i, row := range rows {
		pids[i] = row.PID
	}
	return pids
}

// Path returns the path of an entry in a process's directory in Linux's /proc.
func Path(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }

// Leaderless is the SID of a process on OpenBSD once its session's leader has
// exited. The kernel then no longer says which session that is.
const Leaderless = -1

// Lineage names a process and its parent by numbers that, unlike PIDs, are not
// handed out again. A number that is unknown is 0.
type Lineage struct {
	// ID is fixed at the fork. ParentID survives the parent's death, until the
	// orphan's next exec.
	ID, ParentID uint64
	// Version changes at each exec. ParentVersion is the parent's at the fork,
	// and never changes. macOS gives it from 15.4.
	Version, ParentVersion uint32
}

// Gone reports whether the process has certainly exited. A failed read is not
// a death.
func (id Identity) Gone() bool {
	return id.GoneBy(Read(id.PID))
}

// GoneBy is Gone, given what a read of the PID has returned.
func (id Identity) GoneBy(now Info, err error) bool {
	return errors.Is(err, ErrGone) || err == nil && (now.Zombie || !now.Is(id))
}

// Age is how long ago the process started.
func (id Identity) Age() time.Duration { return Mark{birth: present()}.Age(id) }

// Mark is an instant that births can be compared with.
type Mark struct {
	birth Birth
	// lastPID orders births within one tick of a coarse clock. It is the PID
	// most recently handed out, or 0 where that is unknown.
	lastPID int
}

// Precedes reports whether the process was born after the mark.
func (m Mark) Precedes(id Identity) bool {
	if id.Birth != m.birth || m.lastPID == 0 {
		return id.Birth > m.birth
	}
	// PIDs wrap round, but no machine hands out this many within one tick.
	const pidsPerTick = 10000
	ahead := id.PID - m.lastPID
	return ahead > 0 && ahead < pidsPerTick || ahead < -pidsPerTick
}

// Age is how long the process had lived at the mark; 0 if it was born later.
func (m Mark) Age(id Identity) time.Duration {
	if id.Birth > m.birth {
		return 0
	}
	return time.Duration(m.birth-id.Birth) * birthUnit
}

// MarkAt makes the mark for a time since the boot, and gives the birth of a process that
// starts then. It is for a simulated process table.
func MarkAt(sinceBoot time.Duration, lastPID int) (Mark, Birth) {
	birth := Birth(sinceBoot / birthUnit)
	return Mark{birth, lastPID}, birth
}
