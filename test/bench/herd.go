//go:build linux

package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// herd kills the launcher of many runs whose commands ignore SIGTERM, and waits
// for their diewith processes too.
func (b *bench) herd() error {
	runs, lines := scaled(b, 1000), results{}
	measure := func(rounds, neighbourWrites int) (results, error) {
		return inTurns(scaled(b, rounds), b.builds(), func(w wrapper) (samples, error) {
			took, said, err := b.timeHerd(w, runs, neighbourWrites)
			lines[w.name] = append(lines[w.name], float64(said))
			return seconds(took), err
		})
	}
	times, err := measure(5, 0)
	if err != nil {
		return err
	}
	contended, err := measure(3, 50<<20)
	if err != nil {
		return err
	}
	report := func(label string, u unit, r results, t *target) {
		b.report(row{table: scaleTable, label: label, unit: u, columns: b.builds(), results: r, target: t})
	}
	report(fmt.Sprintf("Launcher's SIGKILL to %s runs gone that need SIGKILL after 1 s", thousands(runs)), inSeconds, times, &target{text: "≤ 2 s", met: atMost(2)})
	report("The slowest of those", inSeconds, times.at(1), &target{text: "≤ 3 s", met: atMost(3)})
	report("The slowest, with 50 MB written to their log at the deadline", inSeconds, contended.at(1), nil)
	report("Their closing lines that reach a file, in the worst run", counted, lines.at(0), exactly(runs))
	return nil
}

// timeHerd also counts the closing lines. A neighbour's long write to the log makes
// all the keepers queue for its lock.
func (b *bench) timeHerd(w wrapper, runs, neighbourWrites int) (took time.Duration, lines int, err error) {
	w.prefix = []string{w.path(), "--grace", "1", "--"}
	err = b.withScene(w, runs, shape{1, stubborn}, func(s *scene) error {
		time.Sleep(ledgerSettling)
		began := time.Now()
		err := unix.Kill(s.launcher, unix.SIGKILL)
		if neighbourWrites > 0 {
			time.Sleep(time.Second)
			err = errors.Join(err, appendTo(s.logPath(), make([]byte, neighbourWrites)))
		}
		err = errors.Join(err, s.awaitReaped())
		took = time.Since(began)
		said, readErr := os.ReadFile(s.logPath())
		lines = bytes.Count(said, []byte("SIGKILL was needed"))
		return errors.Join(err, readErr)
	})
	return took, lines, err
}

func appendTo(path string, data []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Close())
}
