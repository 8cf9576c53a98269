//go:build linux

package main

import (
	"fmt"
	"strconv"
)

func (b *bench) orphans() error {
	n := scaled(b, 10000)
	times, err := inTurns(scaled(b, 20), b.inits(), func(w wrapper) (samples, error) {
		took, err := b.time(asPID1, w.wrap(b.workload, "orphans", strconv.Itoa(n)))
		return seconds(took.total), err
	})
	if err != nil {
		return err
	}
	b.report(row{
		table: peersTable, label: fmt.Sprintf("Reaping %s orphans as PID 1", thousands(n)),
		unit: inSeconds, columns: b.inits(), results: times, target: withinPeer(1.1, tini, times),
	})
	return nil
}

func (b *bench) signal() error {
	times, err := inTurns(scaled(b, 10), b.inits(), func(w wrapper) (samples, error) {
		took, err := b.time(asPID1, w.wrap(b.workload, "signals", "100"))
		return seconds(took.reported...), err
	})
	if err != nil {
		return err
	}
	b.report(row{
		table: peersTable, label: "Forwarding a signal as PID 1",
		unit: inMicroseconds, columns: b.inits(), results: times, target: withinPeer(2, tini, times),
	})
	return nil
}
