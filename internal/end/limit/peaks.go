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
	// affordable is when that will have been paid for.
	affordable time.Duration
}

func (p *peaks) worthMeasuring(at time.Duration, estimate uint64) bool {
	const noticeable = 50 // one part in this many
	changed := max(estimate, p.estimate)-min(estimate, p.estimate) > p.estimate/noticeable
	return p.HasMemory && estimate > p.Memory && changed && at >= p.affordable
}

func (p *peaks) measured(at, cost time.Duration, held uint64) {
	p.Memory, p.affordable = max(p.Memory, held), at+tightShare*cost
}
