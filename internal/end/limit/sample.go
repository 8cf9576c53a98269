package limit

import (
	"time"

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
// what its estimate has lost is taken off, and no page counts twice.
func (s *sample) measure(held, estimate func(pid int) uint64) {
	exact := make([]uint64, len(s.rows))
	for i, row := range s.rows {
		exact[i] = held(row.PID)
	}
	for i, row := range s.rows {
		before, after := s.memory[row.PID], estimate(row.PID)
		lost := before - min(before, after)
		s.memory[row.PID], s.lost = min(exact[i]-min(exact[i], lost), after), s.lost+lost
	}
}
