package tree

import "time"

// Pacer says when the next pass is due. Nothing announces that a process deep in
// the tree has been orphaned, so a stop keeps looking: at once while things
// happen, less often while they do not, and never for more than half the time.
// Times are readings of any one monotonic clock.
type Pacer struct {
	// ended and cost describe the last pass.
	ended, cost time.Duration
	gap         time.Duration
	immediate   bool
	resting     bool
}

const (
	shortestGap = time.Millisecond
	longestGap  = 50 * time.Millisecond
	// A pass cheaper than this is not worth spacing out.
	cheapPass = 2 * time.Millisecond
)

// Due returns when the next pass of a stop is due.
func (p *Pacer) Due() time.Duration {
	switch {
	case p.immediate, p.gap == 0 && p.cost < cheapPass:
		return 0
	case p.gap == longestGap && !p.resting:
		return p.ended + max(p.gap, 10*p.cost)
	}
	return p.ended + max(p.gap, p.cost)
}

// IdleDue returns when a tree that no subreaper holds should next be looked at
// before any stop, so that its ancestry is known. Trees take shape early; after
// that, looking may cost a fiftieth of a percent of a core.
func (p *Pacer) IdleDue(started time.Duration) time.Duration {
	age := max(p.ended-started, 0)
	if age < time.Second/2 {
		return started + max(4*age, 50*time.Millisecond)
	}
	return p.ended + max(time.Second, 5000*p.cost)
}

// Restart makes a pass due now.
func (p *Pacer) Restart() { p.immediate, p.gap = true, 0 }

// Rest puts the next pass off while a crowd dies, for at most limit, and reports
// whether it did. Looking on would only take a processor from them.
func (p *Pacer) Rest(census Census, limit time.Duration) bool {
	const perDeath = 25 * time.Microsecond
	if census.Live <= wideLevel || census.Calm && census.Fresh == 0 {
		return false
	}
	p.resting, p.gap = true, max(min(time.Duration(census.Live)*perDeath, limit), shortestGap)
	return true
}

// Hurry says that a process has died, and may have left orphans.
func (p *Pacer) Hurry() { p.gap = 0 }

// Passed records a pass. again asks for the next one at once.
func (p *Pacer) Passed(began, ended time.Duration, census Census, again bool) {
	p.ended, p.cost, p.immediate, p.resting = ended, ended-began, again, false
	p.gap = min(max(2*p.gap, shortestGap), longestGap)
	if census.Fresh > 0 || !census.Calm {
		p.gap = shortestGap
	}
}
