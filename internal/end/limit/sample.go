package limit

import (
	"time"

	"github.com/diewith/diewith/internal/end/result"
	"github.com/diewith/diewith/internal/end/tree"
	"github.com/diewith/diewith/internal/sys/proc"
	"github.com/diewith/diewith/internal/sys/usage"
)

// sample is one look at some processes.
type sample struct {
	rows []proc.Info
	// memory has each PID's estimate, and its exact figure once measure has run.
	memory map[int]uint64
	// lost is what the processes let go of while measure ran. Others may hold it now.
	lost uint64

	at, cost time.Duration
	level    usage.Level
}

func (s *sample) weigher(r resource) func(proc.Info) uint64 {
	if r == memory {
		return func(row proc.Info) uint64 { return s.memory[row.PID] }
	}
	return func(proc.Info) uint64 { return 1 }
}

func (s *sample) total() Amount {
	total := Amount{Processes: uint64(len(s.rows))}
	for _, row := range s.rows {
		total.Memory += s.memory[row.PID]
	}
	return total
}

// rereadIfOver brings the rows up to date before anyone is blamed. While they were
// listed and measured, a process may have exited, or become a job of its own.
func (s *sample) rereadIfOver(system tree.System, limits Limits, r resource) {
	if !limits.passedBy(s.total(), r) {
		return
	}
	living := s.rows[:0]
	for _, row := range s.rows {
		if now, err := system.Read(row.PID); err == nil && !now.Zombie && now.Is(row.Identity) {
			living = append(living, now)
		}
	}
	s.rows = living
}

func (s *sample) estimate(gauge Gauge) {
	s.memory = make(map[int]uint64, len(s.rows))
	for _, row := range s.rows {
		s.memory[row.PID] = gauge.Estimate(row.PID)
	}
}

// measure replaces the estimates with exact figures. A process that lets go of
// shared pages meanwhile leaves its share to those that are measured after it, so
// what its estimate has lost is taken off, and no page counts twice. What it has
// gained is left to the next sample, which records who grew.
func (s *sample) measure(held, estimate func(pid int) uint64) {
	exact := make([]uint64, len(s.rows))
	for i, row := range s.rows {
		exact[i] = held(row.PID)
	}
	for i, row := range s.rows {
		before, after := s.memory[row.PID], estimate(row.PID)
		lost := before - min(before, after)
		s.memory[row.PID], s.lost = min(exact[i]-min(exact[i], lost), before, after), s.lost+lost
	}
}

// confirmation is the last exact measurement of the run's memory. The estimate counts shared pages
// many times, so a tree of forks can seem to be over the limit all its life. confirmation says when
// another exact measurement is worth its cost.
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
