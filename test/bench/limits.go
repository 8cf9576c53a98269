//go:build linux

package main

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/diewith/diewith/internal/sys/usage"
	"github.com/diewith/diewith/test/testbed"
)

const mebibyte = 1 << 20

var inMegabytes = unit{suffix: " MB", factor: 1e-6}

func (w wrapper) with(flags ...string) wrapper {
	w.prefix = slices.Concat([]string{w.path()}, flags, []string{"--"})
	return w
}

func (b *bench) limits() error {
	for _, limit := range []int{256, 2048} {
		if err := b.overshoot(scaled(b, limit)); err != nil {
			return err
		}
	}
	return b.watching(scaled(b, 5000), scaled(b, time.Minute), 0.02)
}

func (b *bench) watchingFew() error { return b.watching(50, scaled(b, 20*time.Second), 0.003) }

// overshoot has a job grow at 1 GB/s, and say what it had taken when SIGTERM came.
func (b *bench) overshoot(limit int) error {
	const rate, allowed = 954, 200e6 // in MiB a second
	rates := results{}
	over, err := inTurns(scaled(b, 10), b.builds(), func(w wrapper) (samples, error) {
		// The pause keeps the samples from falling at the same sizes each time.
		script := fmt.Sprintf(`sleep %.3f; "$0" setsid tally grow %d %d hold 3>/dev/null 4>/dev/null; exit 0`, 1+rand.Float64(), limit+1024, rate)
		limited := w.with("-q", "--max-memory", strconv.Itoa(limit)+"M")
		said, err := output(limited.wrap("sh", "-c", script, testbed.Program("hog", "test/hog"))...)
		var taken, seconds float64
		if err == nil {
			_, err = fmt.Sscan(string(said), &taken, &seconds)
		}
		rates.add(results{w.name: {taken * mebibyte / seconds}})
		return samples{max(taken-float64(limit), 0) * mebibyte}, err
	})
	if err != nil {
		return err
	}
	b.report(row{
		table: scaleTable, label: fmt.Sprintf("Taken beyond --max-memory %dM by the time of SIGTERM", limit), unit: inMegabytes,
		columns: b.builds(), results: over, target: &target{text: "≤ 200 MB", met: atMost(allowed)},
	})
	b.report(row{table: scaleTable, label: "What that job took each second", unit: inMegabytes, columns: b.builds(), results: rates})
	return nil
}

// recursion has a job start itself again and again, and write down how deep it has come.
func (b *bench) recursion() error {
	script := filepath.Join(b.dir, "recursion")
	if err := os.WriteFile(script, []byte(`echo $1; [ $1 -lt 5000 ] && sh "$0" $(($1 + 1))`), 0o600); err != nil {
		return err
	}
	depths, err := inTurns(scaled(b, 10), b.builds(), func(w wrapper) (samples, error) {
		// The pause lets the limiter settle to the pace of a quiet run.
		agent := fmt.Sprintf(`sleep %.3f; setsid sh "$0" 1; exit 0`, 1+rand.Float64())
		said, err := output(w.with("-q", "--max-processes", "200").wrap("sh", "-c", agent, script)...)
		return samples{float64(bytes.Count(said, []byte("\n")))}, err
	})
	b.report(row{
		table: scaleTable, label: "The most processes that a recursive script started under --max-processes 200", unit: counted,
		columns: b.builds(), results: depths.at(1), target: &target{text: "< 400", met: atMost(399)},
	})
	return err
}

// watching measures what it costs to watch a quiet tree at half of both limits.
func (b *bench) watching(processes int, window time.Duration, most float64) error {
	tree := shape{processes, oneGroup}
	var held uint64
	err := b.withScene(unwrapped, 1, tree, func(s *scene) error {
		_, members, err := s.members()
		for _, member := range members {
			held += usage.Held(member.PID)
		}
		return err
	})
	if err != nil {
		return err
	}
	shares, err := inTurns(1, b.builds(), func(w wrapper) (share samples, _ error) {
		w = w.with("--max-memory", fmt.Sprint(2*held>>10, "K"), "--max-processes", strconv.Itoa(2*processes))
		err := b.withScene(w, 1, tree, func(s *scene) error {
			time.Sleep(idleSettling)
			before, err := s.readThreads(nanosecondsRunning)
			if err != nil {
				return err
			}
			time.Sleep(window)
			after, err := s.readThreads(nanosecondsRunning)
			if len(after) == 0 {
				return fmt.Errorf("the run has ended: %w", err)
			}
			share = samples{0}
			for thread, running := range after {
				share[0] += float64(running-before[thread]) / float64(window)
			}
			return err
		})
		return share, err
	})
	b.report(row{
		table: scaleTable, label: fmt.Sprintf("Share of a core to watch %s quiet processes at half of both limits", thousands(processes)),
		unit: inPercent, columns: b.builds(), results: shares,
		target: &target{text: fmt.Sprintf("< %g%%", 100*most), met: func(share float64) bool { return share < most }},
	})
	return err
}
