// Package idle holds the one definition of "idle": over a period, the whole tree
// used next to no processor time, wrote nothing, had no connection to anything
// outside, started nothing, held no lock and was not waiting in a sleep call.
//
// [Take] reads the system. [Between] is a pure function of two samples, and goes
// by counters that accumulate, so it sees what happened between the two.
package idle

import (
	"slices"
	"time"

	"github.com/diewith/diewith/internal/sys/inspect"
	"github.com/diewith/diewith/internal/sys/proc"
	"github.com/diewith/diewith/internal/sys/usage"
)

// Sample is a tree at one moment. The zero Sample has no processes, so a tree is
// never idle since then.
type Sample struct {
	// At is on the caller's clock, which should stand still while the machine sleeps.
	At        time.Duration
	Processes map[proc.Identity]Process
	// Connection describes a live connection to something outside the tree, or is "".
	Connection string
	// Listener describes a port or socket on which the tree listens, or is "". A tree
	// that listens can be idle.
	Listener string
	// Visits are the connections to the tree's ports that have lately been closed.
	Visits []inspect.Visit
	// Unreadable says why the sample is not complete, or is nil.
	Unreadable error
}

// Process is what one process has done so far, and what it holds.
type Process struct {
	usage.Work
	inspect.Holdings
}

// Conduct is what a tree did between two samples.
type Conduct struct {
	// Unreadable says why either sample was not complete. The other fields then mean nothing.
	Unreadable error
	// Load is the number of processors that it used, on average.
	Load float64
	// Starved says that a process was ready to run, or waited for a disk, at both samples.
	Starved bool
	// Wrote says that it wrote to a file, a pipe, a terminal or a socket. A write
	// that failed, as to a broken pipe, does not count.
	Wrote bool
	// Connection describes a connection to something outside the tree, or is "".
	Connection string
	// Started says that a process began or ended.
	Started bool
	// Locked says that it holds a lock on a file.
	Locked bool
	// Waiting says that a process is in a sleep call, and so has more to do later.
	Waiting bool
}

const (
	// housekeepingLoad is more than a runtime's own timers and garbage collection use.
	housekeepingLoad = 0.005
	// fullLoad leaves room for the time that a spinning process is kept waiting.
	fullLoad = 0.9
)

// Between compares two samples of one tree.
func Between(earlier, now Sample) Conduct {
	for _, err := range []error{now.Unreadable, earlier.Unreadable} {
		if err != nil {
			return Conduct{Unreadable: err}
		}
	}
	conduct := Conduct{Connection: now.Connection, Started: len(now.Processes) != len(earlier.Processes)}
	// A child that is reaped hands its figures to its parent, so only the sum is steady.
	var used time.Duration
	for _, before := range earlier.Processes {
		used -= before.CPU
	}
	for id, process := range now.Processes {
		before, known := earlier.Processes[id]
		used += process.CPU
		conduct.Starved = conduct.Starved || process.Running && before.Running
		conduct.Wrote = conduct.Wrote || process.wroteSince(before)
		conduct.Started = conduct.Started || !known || process.Reaped != before.Reaped
		conduct.Locked = conduct.Locked || process.Lock
		conduct.Waiting = conduct.Waiting || process.InSleepCall
	}
	conduct.Load = float64(max(used, 0)) / float64(max(now.At-earlier.At, 1))
	isNew := func(visit inspect.Visit) bool { return !slices.Contains(earlier.Visits, visit) }
	if conduct.Connection == "" && (earlier.Connection != "" || slices.ContainsFunc(now.Visits, isNew)) {
		conduct.Connection = "it has had a connection"
	}
	return conduct
}

// wroteSince overlooks the eight-byte writes to an eventfd by which the threads of
// Node, Go and others wake each other.
func (p Process) wroteSince(before Process) bool {
	const wakeUpSize = 8
	written, calls := p.Written-before.Written, p.WriteCalls-before.WriteCalls
	onlyWakeUps := p.Eventfd && written%wakeUpSize == 0 && written <= calls*wakeUpSize
	return p.Dirtied != before.Dirtied || written != 0 && !onlyWakeUps
}

// Idle reports whether the tree was idle for the whole period.
func (c Conduct) Idle() bool { return c.Why() == "" }

// Why returns a clause that says how the tree was not idle, or "" if it was idle.
func (c Conduct) Why() string {
	switch {
	case c.Unreadable != nil:
		return "it cannot be examined: " + c.Unreadable.Error()
	case c.Connection != "":
		return c.Connection
	case c.Locked:
		return "it holds a lock on a file"
	case c.Started:
		return "it keeps starting processes"
	case c.Wrote:
		return "it keeps writing"
	case c.computed():
		return "it keeps using the processor"
	case c.Waiting:
		return "it is waiting in a sleep call"
	}
	return ""
}

// Working reports whether the tree computed, wrote or started something. A tree can
// be neither working nor idle: it may only hold a connection or a lock, or be waiting.
func (c Conduct) Working() bool { return c.Started || c.Wrote || c.computed() }

func (c Conduct) computed() bool { return c.Starved || c.Load > housekeepingLoad }

// Silent reports whether the tree wrote to no file and no socket, though it may
// have spun. Any connection counts as writing, since the kernel does not count
// the bytes that go out by send(2).
func (c Conduct) Silent() bool { return c.Unreadable == nil && !c.Wrote && c.Connection == "" }

// FullCore reports whether the tree kept at least one processor busy.
func (c Conduct) FullCore() bool { return c.Load >= fullLoad }
