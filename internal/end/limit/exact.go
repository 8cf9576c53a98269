package limit

import "time"

// confirmation is the last exact figure. A tree of forks can have an estimate over
// the limit all its life, and this says when measuring it again is worth the cost.
type confirmation struct {
	// held errs upwards, as too low a figure would put the next measuring off.
	held     uint64
	at, cost time.Duration
	// estimate and level are the lowest since then of the run and of the machine.
	estimate, level uint64
}

// project returns what the run holds if all that its estimate has gained is new
// memory, and whether the exact figure is wanted.
func (c *confirmation) project(s *sample, limit uint64) (held uint64, wanted bool) {
	estimate := s.total().Memory
	c.estimate, c.level = min(c.estimate, estimate), min(c.level, s.level.Memory)
	held = min(estimate, c.held+estimate-c.estimate)
	// Writing to a page that a fork shares takes memory, and changes no estimate.
	share := time.Duration(2 * calmShare)
	if c.held+aboveNoise(s.level.Memory-c.level, memoryNoise) > limit {
		share = tightShare
	}
	return held, limit != 0 && estimate > limit && (held > limit || s.at >= c.at+share*c.cost)
}
