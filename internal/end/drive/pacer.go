package drive

import (
	"time"

	"github.com/diewith/diewith/internal/end/tree"
)

// Pacer says when the next scan is due. Nothing announces that a process deep in
// the tree has been orphaned, so a stop keeps looking: at once while things
// happen, and less often while they do not. Scans that signal nobody take half of the
// time at most.
// Times are readings of any one monotonic clock.
type Pacer struct {
	// ended is when the last scan ended, and cost is how long it took. A scan that sent signals has a
	// cost of 0.
	ended, cost time.Duration
	// lateness is how long the last scan had been due when it began.
	lateness  time.Duration
	gap       time.Duration
	immediate bool
}

const (
	shortestGap = time.Millisecond
	longestGap  = 50 * time.Millisecond
	// busyGap replaces longestGap on a machine that is too busy to wake us on time, as when hundreds
	// of runs are waiting out their grace periods.
	busyGap = 400 * time.Millisecond
	// A scan cheaper than this is not worth spacing out.
	cheapScan = 2 * time.Millisecond
)

// due returns when the next scan of a stop is due.
func (p *Pacer) due() time.Duration {
	switch {
	case p.immediate, p.gap == 0 && p.cost < cheapScan:
		return 0
	case p.gap == longestGap:
		return p.ended + max(p.gap, 10*p.cost, min(20*p.lateness, busyGap))
	case p.gap > 2*shortestGap:
		return p.ended + max(p.gap, p.cost, min(4*p.lateness, busyGap))
	}
	return p.promptDue()
}

// promptDue is due with no allowance for a busy machine.
func (p *Pacer) promptDue() time.Duration { return p.ended + max(p.gap, p.cost) }

// IdleDue returns when a tree that no subreaper holds should next be scanned
// before any stop, so that its ancestry is known. Trees take shape early; after
// that, scanning may cost a fiftieth of a percent of a core.
func (p *Pacer) IdleDue(started time.Duration) time.Duration {
	age := max(p.ended-started, 0)
	if age < time.Second/2 {
		return started + max(4*age, 50*time.Millisecond)
	}
	return p.ended + max(time.Second, 5000*p.cost)
}

// restart makes a scan due now.
func (p *Pacer) restart() { p.immediate, p.gap = true, 0 }

// relax puts the next scan off if every live process is our own child, and has had its signal. SIGCHLD
// then tells of each death, and a scan could find only the orphan of a process that is yet to start.
func (p *Pacer) relax(census tree.Census) {
	if census.Steady && census.Live > 0 && census.Asked == census.Live {
		p.gap = busyGap
	}
}

// Scanned records a scan.
func (p *Pacer) Scanned(began, ended time.Duration, census tree.Census) {
	due := p.due()
	p.lateness = 0
	if due > 0 {
		p.lateness = began - due
	}
	p.ended, p.cost, p.immediate = ended, ended-began, false
	p.gap = min(max(2*p.gap, shortestGap), longestGap)
	if census.Fresh > 0 || !census.Steady {
		p.gap = shortestGap
	}
	if census.Fresh > 0 {
		p.cost = 0
	}
}

// Reaped says that a process has died, and may have left orphans.
func (d *Driver) Reaped(pid int) {
	d.Ender.Reaped(pid)
	d.pacer.gap = 0
}
