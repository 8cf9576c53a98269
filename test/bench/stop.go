//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// settling lets a wrapper finish starting, and the last of its tree fall asleep.
const settling = 50 * time.Millisecond

// linearSlack is how much more each process may cost in a tree ten times the
// size, whose kernel structures no longer fit the processor's caches.
const linearSlack = 1.5

func (b *bench) stopOne() error {
	_, err := b.compareStops(oneProcess, 200, 1, released, row{
		label: "Launcher's SIGKILL to a one-process tree gone", headline: "Ending one process",
	})
	return err
}

func (b *bench) stopGroup() error {
	n := scaled(b, 1000)
	_, err := b.compareStops(shape{n, oneGroup}, 40, 1.5, bubblewrap, row{
		label:    fmt.Sprintf("Launcher's SIGKILL to %s processes in one group gone", thousands(n)),
		headline: fmt.Sprintf("Ending %s processes in one group", thousands(n)),
	})
	return err
}

func (b *bench) stopSessions() error {
	_, err := b.sessionStops(scaled(b, 1000), 40)
	return err
}

func (b *bench) stopHuge() error {
	few, many := scaled(b, 1000), scaled(b, 10000)
	small, err := b.sessionStops(few, 40)
	if err != nil {
		return err
	}
	large, err := b.sessionStops(many, 10)
	if err != nil {
		return err
	}
	b.report(row{
		table: peersTable, label: fmt.Sprintf("Time per process, of those %s", thousands(many)),
		unit: inMicroseconds, columns: b.wrappers, results: large.dividedBy(float64(many)),
		target: withinOwn(linearSlack, "that of "+thousands(few)+" (linear)", small.dividedBy(float64(few))),
	})
	return nil
}

// sessionStops measures each size once, as two figures need the smaller one.
func (b *bench) sessionStops(processes, rounds int) (results, error) {
	label := fmt.Sprintf("Launcher's SIGKILL to %s processes in a session each gone", thousands(processes))
	if i := slices.IndexFunc(b.rows, func(r row) bool { return r.label == label }); i >= 0 {
		return b.rows[i].results, nil
	}
	return b.compareStops(shape{processes, sessionEach}, rounds, 1.5, bubblewrap, row{
		label: label, headline: fmt.Sprintf("Ending %s processes in a session each", thousands(processes)),
	})
}

// compareStops completes and reports a row, allowing a multiple of a peer's time.
func (b *bench) compareStops(tree shape, rounds int, factor float64, peer string, r row) (results, error) {
	r.table, r.unit, r.columns, r.words = peersTable, inMilliseconds, b.wrappers, map[string]string{}
	var able []wrapper
	for _, w := range b.wrappers {
		// A small tree of the same layout shows at little cost who leaves it running.
		_, err := b.timeStop(w, shape{min(tree.processes, 3), tree.layout}, settling, 500*time.Millisecond)
		switch {
		case errors.Is(err, errStillRunning) && !w.ours:
			r.words[w.name] = "leaves it running"
		case err == nil || errors.Is(err, errStillRunning):
			able = append(able, w)
		default:
			return nil, fmt.Errorf("%s: %w", w.name, err)
		}
	}
	var err error
	r.results, err = inTurns(scaled(b, rounds), able, func(w wrapper) (samples, error) {
		return b.timeStop(w, tree, settling, patience)
	})
	if err != nil {
		return nil, err
	}
	r.target = withinPeer(factor, peer, r.results)
	b.report(r)
	return r.results, nil
}

// timeStop starts a tree, lets it rest, and times its end from the launcher's SIGKILL.
func (b *bench) timeStop(w wrapper, tree shape, rest, limit time.Duration) (took samples, _ error) {
	err := b.withScene(w, 1, tree, func(s *scene) error {
		time.Sleep(rest)
		if s.awaitGone(0) == nil {
			return errors.New("the tree ended before its launcher")
		}
		began := time.Now()
		if err := unix.Kill(s.launcher, unix.SIGKILL); err != nil {
			return os.NewSyscallError("kill", err)
		}
		err := s.awaitGone(limit)
		took = seconds(time.Since(began))
		return err
	})
	return took, err
}

func (b *bench) crowd() error {
	strangers := scaled(b, 10000)
	alone, crowded := results{}, results{}
	measureInto := func(all results) error {
		block, err := inTurns(scaled(b, 25), b.builds(), func(w wrapper) (samples, error) {
			return b.timeStop(w, oneProcess, settling, patience)
		})
		all.add(block)
		return err
	}
	// A crowd is too slow to start for every sample, so blocks take the turns.
	for range scaled(b, 4) {
		if err := measureInto(alone); err != nil {
			return err
		}
		if err := b.amongStrangers(strangers, func() error { return measureInto(crowded) }); err != nil {
			return err
		}
		time.Sleep(scaled(b, 500*time.Millisecond)) // the kernel is still freeing them
	}
	r := row{table: scaleTable, label: "A one-process stop, with no unrelated process", unit: inMilliseconds, columns: b.builds(), results: alone}
	b.report(r)
	r.label = fmt.Sprintf("A one-process stop, with %s unrelated processes", thousands(strangers))
	r.results, r.target = crowded, withinOwn(1.2, "that with none", alone)
	b.report(r)
	return nil
}

// amongStrangers calls use while unrelated processes sleep.
func (b *bench) amongStrangers(count int, use func() error) error {
	return b.withScene(unwrapped, 1, shape{count, sessionEach}, func(*scene) error { return use() })
}
