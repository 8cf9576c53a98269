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
	// active is when it last had a writer or was found busy.
	active time.Time
	// scans counts those since, and busyScans those that found it running.
	scans, busyScans int
	running          bool
	// seen says that the last scan met it, and fed that it then had a writer.
	seen, fed bool
	staying   bool
}

func (r *reader) restart() { r.active, r.scans, r.busyScans, r.staying = time.Now(), 0, 0, false }

type readers struct {
	byPID map[int]*reader
	// written holds the pipes that members can write to. It is nil if idle readers
	// are not being asked to exit, or the tree is too large to look at.
	written map[proc.PipeID]bool
	askIdle bool
	// deadlocked says that only readers are left, and each is fed by another.
	deadlocked bool
	looks      int
	// sample is the latest process that others' stdin was compared with, and
	// samplePiped says that its own is a pipe or socket of the tree's.
	sample      int
	samplePiped bool
	// count is the processes that this scan has left alone as readers.
	count int
}

func (r *readers) beginScan(e *Ender, askIdle bool) {
	wasDeadlocked := r.deadlocked
	r.deadlocked = r.askIdle && r.count == e.live
	for pid, known := range r.byPID {
		if !known.seen {
			delete(r.byPID, pid)
			continue
		}
		if known.scans++; known.running {
			known.busyScans++
		}
		// A server that only wakes for its timers is not at work on its input.
		// After the deadline, being busy no longer keeps SIGTERM away.
		busy := e.firstKill.IsZero() && time.Since(known.active) >= idleTime && 2*known.busyScans > known.scans
		// Scans can be far apart, and a writer may have left only just now.
		if !r.askIdle || busy || known.fed && !wasDeadlocked {
			known.restart()
		}
		r.deadlocked = r.deadlocked && known.fed
		known.running, known.seen = false, false
		known.staying = time.Since(known.active) >= idleTime
	}
	r.askIdle, r.written, r.looks, r.count, r.sample = askIdle, nil, 0, 0, 0
	if askIdle && len(r.byPID) > 0 && e.live <= 4*closeLooks {
		r.written = e.writtenPipes()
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
	if e.readers.count++; e.readers.askIdle && e.firstKill.IsZero() {
		activity, _ := proc.ReadActivity(member.pid)
		member.reader.running = member.reader.running || activity.Running
	}
	return true
}

func (e *Ender) readerAt(member *Member) *reader {
	r := &e.readers
	known := r.byPID[member.pid]
	if known == nil || len(known.inputs) == 0 {
		inputs, starting := e.inputsOf(member)
		if len(inputs) == 0 && !starting {
			return nil
		}
		known = &reader{inputs: inputs, active: time.Now()}
		r.byPID[member.pid] = known
	}
	known.seen, known.fed = true, slices.ContainsFunc(known.inputs, func(input proc.Pipe) bool {
		if input.Socket {
			return member.Parent != nil // a socket for stdin is the parent's doing
		}
		return r.written == nil || r.written[input.ID]
	})
	if known.fed && !r.deadlocked {
		known.restart()
	}
	if r.askIdle && known.staying {
		return nil
	}
	return known
}

// inputsOf returns the pipes that make a process a reader. starting says that it
// may yet become one: a shell can exit before its filter has redirected its stdin.
func (e *Ender) inputsOf(member *Member) (inputs []proc.Pipe, starting bool) {
	e.readers.looks++
	closely := e.readers.looks <= closeLooks && member.lastOfCrowd == 0
	if e.sharesPlainStdin(member) {
		return nil, false
	}
	if closely && time.Since(e.began) < idleTime {
		activity, _ := proc.ReadActivity(member.pid)
		starting = activity.Running && e.age(member) < 2*idleTime
	}
	stdin, found := e.pipeAt(member.pid, unix.Stdin)
	if found && (stdin.Socket || !stdin.Writes) {
		switch worker, known := e.isWorker(member.pid); {
		case !known:
			return nil, true
		case !worker:
			return []proc.Pipe{stdin}, false
		}
	}
	if starting || !closely {
		return nil, starting
	}
	return e.otherInputsOf(member, stdin), false
}

// sharesPlainStdin saves looking at each of a crowd. Siblings mostly share one stdin,
// and comparing costs a tenth as much. The last of them has had no signal yet, so
// it is still there to compare with.
func (e *Ender) sharesPlainStdin(member *Member) bool {
	r := &e.readers
	if member.lastOfCrowd == 0 {
		return false
	}
	if r.sample != member.lastOfCrowd {
		r.sample = member.lastOfCrowd
		_, r.samplePiped = e.pipeAt(r.sample, unix.Stdin)
	}
	return !r.samplePiped && proc.SameStdin(r.sample, member.pid)
}

// otherInputsOf is for a filter that takes its input on another descriptor than
// stdin. One that has further pipes to write to is a worker, and one that reads its
// own child is a parent.
func (e *Ender) otherInputsOf(member *Member, stdin proc.Pipe) (inputs []proc.Pipe) {
	for fd, pipe := range e.pipesOf(member.pid) {
		switch {
		case pipe.Socket, pipe == stdin && !pipe.Writes:
		case !pipe.Writes:
			inputs = append(inputs, pipe)
		case fd > unix.Stderr:
			return nil
		}
	}
	if len(inputs) > 0 {
		children := proc.ChildrenAnyhow(member.pid)
		for _, child := range children[:min(len(children), closeLooks)] {
			for _, pipe := range e.pipesOf(child) {
				inputs = slices.DeleteFunc(inputs, func(input proc.Pipe) bool { return pipe.Writes && pipe.ID == input.ID })
			}
		}
	}
	return inputs
}
