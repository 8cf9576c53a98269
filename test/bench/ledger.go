//go:build linux

package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/end/stop"
	"github.com/diewith/diewith/internal/end/tree"
	"github.com/diewith/diewith/internal/survey/runs"
	"github.com/diewith/diewith/test/testbed"
)

// ledgerSettling lets a crowd of runs that started at once write their records.
const ledgerSettling = 500 * time.Millisecond

func (b *bench) ps() error {
	few, many := scaled(b, 100), scaled(b, 1000)
	times := map[int]results{few: {}, many: {}}
	for range scaled(b, 2) {
		for _, trees := range []int{few, many} {
			block, err := inTurns(1, b.builds(), func(w wrapper) (samples, error) { return b.timePS(w, trees) })
			if err != nil {
				return err
			}
			times[trees].add(block)
		}
	}
	r := row{table: scaleTable, label: fmt.Sprintf("`ps` with %s trees", thousands(few)), unit: inMilliseconds, columns: b.builds(), results: times[few]}
	b.report(r)
	r.label, r.results = fmt.Sprintf("`ps` with %s trees", thousands(many)), times[many]
	r.target = withinSeconds(0.15)
	b.report(r)
	return nil
}

func (b *bench) timePS(w wrapper, trees int) (times samples, _ error) {
	err := b.withScene(w, trees, oneProcess, func(*scene) error {
		time.Sleep(ledgerSettling)
		if err := expectRuns(w, runs.Active, trees); err != nil {
			return err
		}
		for range 10 {
			took, err := timeSubcommand(w, "ps")
			if err != nil {
				return err
			}
			times = append(times, took.Seconds())
		}
		return nil
	})
	return times, err
}

func (b *bench) sweep() error {
	trees, limit := scaled(b, 1000), stop.DefaultGrace.Seconds()*1.25
	times, err := inTurns(scaled(b, 3), b.builds(), func(w wrapper) (samples, error) { return b.timeSweep(w, trees) })
	if err != nil {
		return err
	}
	b.report(row{
		table: scaleTable, label: fmt.Sprintf("`sweep` of %s orphaned trees that ignore SIGTERM", thousands(trees)),
		unit: inSeconds, columns: b.builds(), results: times,
		target: &target{text: fmt.Sprintf("≤ grace + 25%%, %g s", limit), met: atMost(limit)},
	})
	return nil
}

func (b *bench) timeSweep(w wrapper, trees int) (samples, error) {
	var took time.Duration
	err := b.withScene(w, trees, shape{2, stubborn}, func(s *scene) (err error) {
		time.Sleep(ledgerSettling)
		if err := s.crashWrappers(); err != nil {
			return err
		}
		if err := expectRuns(w, runs.Orphaned, trees); err != nil {
			return err
		}
		if took, err = timeSubcommand(w, "sweep"); err != nil {
			return err
		}
		return s.awaitGone(0)
	})
	return seconds(took), err
}

// crashWrappers kills every wrapper's processes, having stopped them all first
// so that neither of a pair can clean up after the other.
func (s *scene) crashWrappers() error {
	wrapping, _, err := s.members()
	// Otherwise the kernel would end the trees, and leave nothing to sweep.
	for _, process := range wrapping {
		if process.Name == tree.KeeperName {
			defer testbed.Pinned{Info: process}.HoldPipes()()
		}
	}
	// Children go first: a parent's death would continue its stopped child.
	slices.Reverse(wrapping)
	for _, sig := range []unix.Signal{unix.SIGSTOP, unix.SIGKILL} {
		for _, process := range wrapping {
			err = errors.Join(err, tree.Known(process.Identity).Signal(sig))
		}
		time.Sleep(ledgerSettling)
	}
	return err
}

func timeSubcommand(w wrapper, name string) (time.Duration, error) {
	began := time.Now()
	_, err := output(w.path(), name)
	return time.Since(began), err
}

// expectRuns fails unless ps lists just so many runs, all in one state.
func expectRuns(w wrapper, state runs.State, want int) error {
	listing, err := output(w.path(), "ps", "--json")
	if err != nil {
		return err
	}
	var listed []struct{ State runs.State }
	if err := json.Unmarshal(listing, &listed); err != nil {
		return fmt.Errorf("read ps: %w", err)
	}
	found := 0
	for _, run := range listed {
		if run.State == state {
			found++
		}
	}
	if found != want || len(listed) != want {
		return fmt.Errorf("ps lists %d runs, %d of them %s, and not %d", len(listed), found, state, want)
	}
	return nil
}
