//go:build linux

package main

import (
	"fmt"
	"time"

	"github.com/prometheus/procfs"
)

// idleSettling lets the timers that start-up leaves behind run out.
const idleSettling = 2 * time.Second

func (b *bench) idle() error {
	window := scaled(b, 10*time.Second)
	wakeUps := make([]float64, len(b.wrappers))
	// Sleepers do not disturb each other, so all share one window.
	err := inParallel(len(b.wrappers), len(b.wrappers), func(i int) (err error) {
		wakeUps[i], err = b.idleGrowth(b.wrappers[i], window, contextSwitches)
		return err
	})
	if err != nil {
		return err
	}
	counts := results{}
	for i, w := range b.wrappers {
		counts[w.name] = samples{wakeUps[i]}
	}
	b.report(row{
		table: peersTable, label: fmt.Sprintf("Idle wake-ups in %g s", window.Seconds()),
		unit: counted, columns: b.wrappers, results: counts, target: exactly(0),
	})
	return nil
}

// counter reads something that only grows over a thread's life.
type counter func(thread procfs.Proc) (uint64, error)

func contextSwitches(thread procfs.Proc) (uint64, error) {
	status, err := thread.NewStatus()
	return status.TotalCtxtSwitches(), err
}

func nanosecondsRunning(thread procfs.Proc) (uint64, error) {
	stat, err := thread.Schedstat()
	return stat.RunningNanoseconds, err
}

// idleGrowth returns how much a counter grows, over all of a wrapper's threads,
// while its tree sleeps.
func (b *bench) idleGrowth(w wrapper, window time.Duration, read counter) (growth float64, _ error) {
	err := b.withScene(w, 1, oneProcess, func(s *scene) error {
		time.Sleep(idleSettling)
		before, err := s.readThreads(read)
		if err != nil {
			return err
		}
		time.Sleep(window)
		after, err := s.readThreads(read)
		for thread, value := range after {
			growth += float64(value - before[thread])
		}
		return err
	})
	return growth, err
}

// readThreads reads a counter of each of the wrappers' threads, by its ID.
func (s *scene) readThreads(read counter) (map[int]uint64, error) {
	wrapping, _, err := s.members()
	if err != nil {
		return nil, err
	}
	values := map[int]uint64{}
	for _, process := range wrapping {
		threads, err := procfs.AllThreads(process.PID)
		if err != nil {
			return nil, err
		}
		for _, thread := range threads {
			if values[thread.PID], err = read(thread); err != nil {
				return nil, err
			}
		}
	}
	return values, nil
}
