//go:build linux

package main

import (
	"fmt"
	"slices"
	"time"
)

// threads counts those of diewith's processes around one MCP server.
func (b *bench) threads() error {
	for _, c := range []struct {
		label string
		flags []string
		most  float64
	}{{"a wrapped server", nil, 8}, {"an awake server with --sleep", []string{"--sleep", "1h"}, 12}} {
		for _, processors := range []string{"2", "64"} {
			counts, err := inTurns(5, b.releases(), func(w wrapper) (count samples, _ error) {
				// The runtime takes this variable for the number of cores.
				w.prefix = slices.Concat([]string{"/usr/bin/env", "GOMAXPROCS=" + processors, w.path(), "mcp", "run"}, c.flags, []string{"--"})
				err := b.withScene(w, 1, oneProcess, func(s *scene) error {
					time.Sleep(4 * settling)
					threads, err := s.readThreads(contextSwitches)
					count = samples{float64(len(threads))}
					return err
				})
				return count, err
			})
			if err != nil {
				return err
			}
			b.report(row{
				table: scaleTable, label: fmt.Sprintf("Threads for %s, with %s cores", c.label, processors), unit: counted,
				columns: b.releases(), results: counts, target: &target{text: fmt.Sprint("≤ ", c.most), met: atMost(c.most)},
			})
		}
	}
	return nil
}
