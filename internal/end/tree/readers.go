package tree

import (
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/sys/proc"
)

// A reader is a process that takes its input from a pipe made inside the tree, as
// tee and gzip do. It exits unaided at EOF, and a signal would lose what it has
// not yet written. So it gets none while it has a writer or is working.
//
// Exactly: its stdin is a pipe or socket that the run did not inherit, and it is no
// worker; or it reads such a pipe on another descriptor, writes to no further pipe,
// and the writer is not its own child. Its descendants count as part of it.

// idleTime is how long a reader must have had no writer, and been mostly asleep,
// before it is taken to be staying.
const idleTime = 250 * time.Millisecond

// reader is what is known of one reader, which includes its descendants.
type reader struct {
	// inputs is empty while a process that has just started is setting itself up.
	inputs []proc.Pipe
	// active is when the reader last had a writer, or was found busy.
	active time.Duration
	// scans counts the scans since active, and busyScans counts those of them that found the reader
	// running.
	scans, busyScans int
	running          bool
	// seen says that the last scan found the reader, and fed that the reader then had a writer.
	seen, fed bool
	staying   bool
}

func (r *reader) restart(now time.Duration) {
	r.active, r.scans, r.busyScans, r.staying = now, 0, 0, false
}

type readers struct {
	byPID map[int]*reader
	// written holds the pipes that members can write to. It is nil if idle readers
	// are not being asked to exit.
	written map[proc.PipeID][]*Member
	askIdle bool
	// deadlocked says that only readers are left, and each is fed by another.
	deadlocked bool
	// count is how many processes this scan has left alone as readers.
	count int
	// live is how many processes the last scan found, without the spared.
	live int
}

// beginReaders comes before each scan that may ask about readers.
func (e *Ender) beginReaders(l look, askIdle bool) {
	r, now := &e.readers, e.system.Now()
	wasDeadlocked := r.deadlocked
	r.deadlocked = r.askIdle && r.count == r.live
	for pid, known := range r.byPID {
		if !known.seen {
			delete(r.byPID, pid)
			continue
		}
		known.scans++
		if known.running {
			known.busyScans++
		}
		// A server that only wakes for its timers is not at work on its input.
		// After the deadline, being busy no longer keeps SIGTERM away.
		busy := e.firstKill == 0 && now-known.active >= idleTime && 2*known.busyScans > known.scans
		// Scans can be far apart, and a writer may have left only just now.
		if !r.askIdle || busy || known.fed && !wasDeadlocked {
			known.restart(now)
		}
		r.deadlocked = r.deadlocked && known.fed
		known.running, known.seen = false, false
		known.staying = now-known.active >= idleTime
	}
	r.askIdle, r.written, r.count = askIdle, nil, 0
	if askIdle && len(r.byPID) > 0 {
		r.written = e.plumbingOf(l.members, nil).writers
	}
}

// isReading reports whether a process that has not been asked to exit is a reader
// that should go on, or the descendant of one.
func (e *Ender) isReading(member *Member) bool {
	if !e.options.ReadersLast || member.pid < 0 {
		return false
	}
	if member.Parent != nil {
		member.reader = member.Parent.reader
	}
	if member.reader == nil {
		member.reader = e.readerAt(member)
	}
	if member.reader == nil {
		return false
	}
	e.readers.count++
	if e.readers.askIdle && e.firstKill == 0 {
		activity, _ := e.system.Activity(member.pid)
		member.reader.running = member.reader.running || activity.Running
	}
	return true
}

func (e *Ender) readerAt(member *Member) *reader {
	r := &e.readers
	known := r.byPID[member.pid]
	if known == nil || len(known.inputs) == 0 {
		inputs, unsettled := e.inputsOf(member)
		if len(inputs) == 0 && !unsettled {
			return nil
		}
		known = &reader{inputs: inputs, active: e.system.Now()}
		r.byPID[member.pid] = known
	}
	known.seen, known.fed = true, slices.ContainsFunc(known.inputs, func(input proc.Pipe) bool {
		if input.Socket {
			return member.Parent != nil // a socket for stdin is the parent's doing
		}
		return r.written == nil || len(r.written[input.ID]) > 0
	})
	if known.fed && !r.deadlocked {
		known.restart(e.system.Now())
	}
	if r.askIdle && known.staying {
		return nil
	}
	return known
}

// inputsOf returns the pipes that make a process a reader. unsettled says that it is
// too early to tell.
func (e *Ender) inputsOf(member *Member) (inputs []proc.Pipe, unsettled bool) {
	stdin, found := e.pipeAt(member, unix.Stdin)
	if found && (stdin.Socket || !stdin.Writes) && !e.isWorker(member) {
		return []proc.Pipe{stdin}, false
	}
	if e.isUnsettled(member) {
		return nil, true
	}
	return e.otherInputsOf(member), false
}

// isUnsettled reports whether a young process may be a filter that has yet to move its pipe
// to stdin, as when its shell exits at once, or one that has closed stdin and is about to exit.
func (e *Ender) isUnsettled(member *Member) bool {
	if e.since(e.began) >= idleTime || !e.mayBeFilter(member) || e.age(member) >= 2*idleTime {
		return false
	}
	activity, _ := e.system.Activity(member.pid)
	// A filter may have moved its pipe to stdin, and gone to sleep, since its descriptors were read.
	return activity.Running || !slices.Equal(member.pipes(), e.system.Streams(member.pid).Pipes)
}

// mayBeFilter reports whether a process can read one of the tree's pipes, or has closed its stdin.
func (e *Ender) mayBeFilter(member *Member) bool {
	return member.streams().StdinClosed || slices.ContainsFunc(member.pipes(), func(pipe proc.Pipe) bool { return pipe.Reads && !e.inherited[pipe.ID] })
}

// otherInputsOf finds the input of a filter that reads another descriptor than stdin. A process is no
// filter if it also writes to a pipe beyond stderr, as a worker does, or if it only reads its own
// child's output.
func (e *Ender) otherInputsOf(member *Member) (inputs []proc.Pipe) {
	stdin, _ := e.pipeAt(member, unix.Stdin)
	for _, pipe := range e.pipesOf(member) {
		switch {
		case pipe.Socket, pipe.ID == stdin.ID && !pipe.Writes:
		case !pipe.Writes:
			inputs = append(inputs, pipe)
		case pipe.FD > unix.Stderr:
			return nil
		}
	}
	if len(inputs) == 0 {
		return nil
	}
	writtenByChildren := e.plumbingOf(member.children, nil).writers
	return slices.DeleteFunc(inputs, func(input proc.Pipe) bool { return len(writtenByChildren[input.ID]) > 0 })
}
