//go:build linux

package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"time"

	"golang.org/x/sys/unix"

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

// fleet times the end of many runs at once, each of which must scan for its tree.
func (b *bench) fleet() error {
	const grace, allowance = 3 * time.Second, 3 * time.Second
	setsid, err := exec.LookPath("setsid")
	if err != nil {
		return err
	}
	runs, build := scaled(b, 500), portableBuild()
	for _, variant := range []struct {
		about  string
		prefix []string
		layout layout
		limit  time.Duration
	}{
		{"", nil, oneGroup, allowance},
		{", each started in a new session", []string{setsid}, oneGroup, allowance + grace},
		{", if they need SIGKILL", nil, stubborn, allowance + grace},
	} {
		w := build
		w.prefix = slices.Concat(variant.prefix, []string{build.path(), "--grace", grace.String(), "--"})
		times, err := inTurns(scaled(b, 3), []wrapper{w}, func(w wrapper) (samples, error) {
			return b.timeFleet(w, runs, shape{1, variant.layout})
		})
		if err != nil {
			return err
		}
		b.report(row{
			table: portableTable, label: fmt.Sprintf("Launcher's SIGKILL to %d runs gone%s", runs, variant.about),
			unit: inSeconds, columns: []wrapper{build}, results: times,
			target: &target{text: fmt.Sprintf("≤ %g s", variant.limit.Seconds()), met: atMost(variant.limit.Seconds())},
		})
	}
	return nil
}

// timeFleet stops the clock when diewith's own processes have gone too.
func (b *bench) timeFleet(w wrapper, runs int, tree shape) (samples, error) {
	var began time.Time
	err := b.withScene(w, runs, tree, func(s *scene) error {
		time.Sleep(2 * time.Second) // a run scans a few times in its first second
		began = time.Now()
		if err := unix.Kill(s.launcher, unix.SIGKILL); err != nil {
			return os.NewSyscallError("kill", err)
		}
		return s.awaitGone(patience)
	})
	return seconds(time.Since(began)), err
}
