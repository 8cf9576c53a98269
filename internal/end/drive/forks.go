package drive

import (
	"time"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/end/stop"
	"github.com/diewith/diewith/internal/sys/usage"
)

// A fork is followed by a scan at once, until those scans have used forkBurst of
// processor time. After that they get one part in forkShare of a core.
const (
	forkBurst = 200 * time.Millisecond
	forkShare = 100
)

// forkPacer keeps a build that forks all the time from keeping us busy too.
type forkPacer struct {
	pending bool
	// paidOff is the time by which the scans so far will have used, on average, only their share of a
	// core.
	paidOff time.Duration
}

func (p *forkPacer) due() time.Duration { return p.paidOff - forkBurst*forkShare }

func (p *forkPacer) charge(at, cost time.Duration) { p.paidOff = max(p.paidOff, at) + cost*forkShare }

// PollFd returns a descriptor that must cut the caller's wait short.
func (d *Driver) PollFd() unix.PollFd {
	if d.subject.Forks == nil || d.forks.pending {
		return unix.PollFd{Fd: -1}
	}
	return unix.PollFd{Fd: int32(d.subject.Forks.Fd()), Events: unix.POLLIN}
}

func (d *Driver) nextForkScan() time.Duration {
	switch forks := d.subject.Forks; {
	case d.forks.pending:
		return d.forks.due()
	case forks == nil || forks.Interval() == stop.Forever:
		return stop.Forever
	default:
		return d.now() + forks.Interval()
	}
}

// followForks scans if a member has forked, and reports whether it did.
func (d *Driver) followForks() (scanned bool) {
	forks := d.subject.Forks
	if forks == nil || d.State.Phase == stop.Done {
		return false
	}
	d.forks.pending = forks.Happened() || d.forks.pending
	scanned = d.forks.pending && d.forks.due() <= d.now()
	if scanned {
		before := usage.OwnCPU()
		d.scan()
		d.forks.charge(d.now(), usage.OwnCPU()-before)
		d.forks.pending = forks.Happened()
	}
	return scanned
}
