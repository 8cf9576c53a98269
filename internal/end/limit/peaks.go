package limit

import (
	"time"

	"github.com/diewith/diewith/internal/end/result"
)

// peaks keeps the most that a run has held. Memory is always an exact figure, so
// it says when one is worth its cost though no limit is in sight.
type peaks struct {
	result.Peak
	// last and highest are among the estimates of the samples that were measured.
	last, highest uint64
	// paidOff is when the last measuring will have averaged out to its share of a core.
	paidOff time.Duration
}

func (p *peaks) worthMeasuring(at time.Duration, estimate uint64) bool {
	// A record by a tenth can come only so many times, so it need not wait.
	record := estimate > p.highest+p.highest/10
	return p.HasMemory && estimate > p.Memory && (record || differs(p.last, estimate) && at >= p.paidOff)
}

func (p *peaks) measuring(estimate uint64) { p.last, p.highest = estimate, max(p.highest, estimate) }

func (p *peaks) measured(at, cost time.Duration, held uint64) {
	p.Memory, p.paidOff = max(p.Memory, held), at+tightShare*cost
}
