//go:build linux

package main

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/diewith/diewith/test/testbed"
)

// pollInterval is diewith's default.
const pollInterval = 100 * time.Millisecond

func portableBuild() wrapper {
	return diewithAt("diewith, `-tags fallback`", testbed.Program("diewith-portable", "cmd/diewith", "fallback"))
}

func (b *bench) portable() error {
	build := portableBuild()
	columns := []wrapper{build}
	times, err := inTurns(scaled(b, 50), columns, func(w wrapper) (samples, error) {
		return b.timeStop(w, oneProcess, settling+rand.N(pollInterval), patience)
	})
	if err != nil {
		return err
	}
	b.report(row{
		table: portableTable, label: "Launcher's SIGKILL to a one-process tree gone", unit: inMilliseconds, columns: columns, results: times,
		target: &target{text: fmt.Sprintf("≤ one poll interval, %d ms", pollInterval.Milliseconds()), met: atMost(pollInterval.Seconds())},
	})
	const strangers = 1000
	window := scaled(b, 20*time.Second)
	return b.amongStrangers(strangers, func() error {
		running, err := b.idleGrowth(build, window, nanosecondsRunning)
		if err != nil {
			return err
		}
		b.report(row{
			table: portableTable, label: fmt.Sprintf("Share of a core when idle, among %s processes", thousands(strangers)),
			unit: inPercent, columns: columns, results: results{build.name: {running / float64(window)}},
			target: &target{text: "< 0.3%", met: func(share float64) bool { return share < 0.003 }},
		})
		return nil
	})
}
