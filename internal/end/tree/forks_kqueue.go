//go:build !linux || model

package tree

import (
	"time"

	"github.com/diewith/diewith/internal/end/stop"
	"github.com/diewith/diewith/internal/sys/kernel"
)

// Forks hints that a member has forked, so that a scan can find the child while
// its ancestry still shows. kqueue says that there was a fork, but not of whom.
type Forks struct {
	// queue is nil if none could be opened.
	queue *kernel.Queue
	// missed says that a member may have forked before it was watched.
	missed bool
}

func watchForks(bool) *Forks {
	queue, _ := kernel.OpenQueue()
	return &Forks{queue: queue}
}

func (f *Forks) add(pid int) (watched bool) {
	notes := kernel.Fork
	if kernel.System == kernel.MacOS {
		notes |= kernel.Exec // which changes the version that its children will name
	}
	return f.queue != nil && pid > 0 &&
		f.queue.Apply(kernel.Event{Ident: pid, Filter: kernel.Process, Flags: kernel.Add | kernel.Clear, Notes: notes}) == nil
}

func (f *Forks) addLate(pid int) { f.missed = f.add(pid) || f.missed }

// Fd polls readable when Happened has something to say. It may be -1.
func (f *Forks) Fd() int {
	if f.queue == nil {
		return -1
	}
	return f.queue.Fd()
}

// Interval is how often Happened must be asked although Fd is quiet.
func (*Forks) Interval() time.Duration { return stop.Forever }

// Happened reports whether a member may have forked since the last call.
func (f *Forks) Happened() (forked bool) {
	forked, f.missed = f.missed, false
	var events [64]kernel.Event
	// A tree that forks without pause must not keep us here.
	if f.queue != nil {
		count, _ := f.queue.Wait(events[:], 0)
		forked = forked || count > 0
	}
	return forked
}
