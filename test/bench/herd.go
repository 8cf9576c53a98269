//go:build linux

package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// herd kills the launcher of many runs whose commands ignore SIGTERM, and waits
// for their diewith processes too.
func (b *bench) herd() error {
	runs := scaled(b, 1000)
	builds := b.only(func(w wrapper) bool { return w.ours || w.name == released })
	lines := results{}
	times, err := inTurns(scaled(b, 3), builds, func(w wrapper) (took samples, _ error) {
		w.prefix = []string{w.path(), "--grace", "1", "--"}
		err := b.withScene(w, runs, shape{1, stubborn}, func(s *scene) error {
			time.Sleep(ledgerSettling)
			wrapping, _, err := s.members()
			began := time.Now()
			if err = errors.Join(err, unix.Kill(s.launcher, unix.SIGKILL), s.awaitGone(patience)); err != nil {
				return err
			}
			for _, process := range wrapping {
				for !process.Gone() && time.Since(began) < patience {
					time.Sleep(5 * time.Millisecond)
				}
			}
			took = seconds(time.Since(began))
			said, err := os.ReadFile(s.logPath())
			lines[w.name] = append(lines[w.name], float64(bytes.Count(said, []byte("SIGKILL was needed"))))
			return err
		})
		return took, err
	})
	if err != nil {
		return err
	}
	for name, counts := range lines {
		lines[name] = samples{slices.Min(counts)}
	}
	b.report(row{
		table: scaleTable, label: fmt.Sprintf("Launcher's SIGKILL to %s runs gone that need SIGKILL after 1 s", thousands(runs)),
		unit: inSeconds, columns: builds, results: times, target: &target{text: "≤ grace + 2 s", met: atMost(3)},
	})
	b.report(row{table: scaleTable, label: "Their closing lines that reach a file, in the worst run", unit: counted, columns: builds, results: lines, target: exactly(runs)})
	return nil
}
