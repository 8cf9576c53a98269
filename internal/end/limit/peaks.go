package limit

import (
	"time"

	"github.com/diewith/diewith/internal/end/result"
)

// peaks keeps the most that a run has held. Memory is always an exact figure, so
// it says when one is worth its cost though no limit is in sight.
type peaks struct {
	result.Peak
	// estimate is that of the last sample that was measured exactly.
	estimate uint64
	// paidOff is when the measuring so far will have averaged out to its share of a core.
	paidOff time.Duration
}

// peakBurst is how much processor time the measuring may take ahead of its share.
const peakBurst = 300 * time.Millisecond

func (p *peaks) worthMeasuring(at time.Duration, estimate uint64) bool {
	return p.HasMemory && estimate > p.Memory && differs(p.estimate, estimate) && at >= p.paidOff-tightShare*peakBurst
}

func (p *peaks) measured(at, cost time.Duration, held uint64) {
	p.Memory, p.paidOff = max(p.Memory, held), max(p.paidOff, at)+tightShare*cost
}
