//go:build !model

package tree

import (
	"time"

	"github.com/diewith/diewith/internal/end/stop"
	"github.com/diewith/diewith/internal/sys/proc"
)

// Forks hints that a member has forked, so that a scan can find the child while
// its ancestry still shows. Linux tells an ordinary process only that somebody
// has, and only when asked, which costs wake-ups. So it is asked only for a
// command that shares its group with strangers, where little else marks an orphan.
type Forks struct {
	polling bool
	newest  int
}

func watchForks(sharedGroup bool) *Forks { return &Forks{polling: sharedGroup} }

func (*Forks) add(int)     {}
func (*Forks) addLate(int) {}

// Fd polls readable when Happened has something to say. It may be -1.
func (*Forks) Fd() int { return -1 }

// Interval is how often Happened must be asked although Fd is quiet.
func (f *Forks) Interval() time.Duration {
	if f.polling {
		return 40 * time.Millisecond
	}
	return stop.Forever
}

// Happened reports whether a member may have forked since the last call.
func (f *Forks) Happened() (forked bool) {
	if !f.polling {
		return false
	}
	before := f.newest
	f.newest = proc.NewestPID()
	return f.newest != before
}
