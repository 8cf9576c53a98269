//go:build linux || darwin || freebsd || openbsd || netbsd

package main

import (
	"fmt"

	"github.com/diewith/diewith/cmd/diewith/internal/early"
	"github.com/diewith/diewith/internal/end/watch"
	"github.com/diewith/diewith/internal/format/flags"
	"github.com/diewith/diewith/internal/format/text"
	"github.com/diewith/diewith/internal/survey/doctor"
)

func doctorCommand() *command {
	var (
		backend watch.Backend
		asJSON  bool
	)
	return &command{
		usage: "diewith doctor [flags]",
		about: "Show whether the watcher runs, which MCP servers are wrapped or asleep, and what is not\n" +
			"covered. Then show what this machine offers, run a small tree and kill its launcher.\n" +
			"Exit 1 if the tree survives.",
		flags: append(early.WithVariables(flags.Set{early.BackendFlag(&backend)}), flags.Switch("json", "print JSON", &asJSON)),
		run: func([]string) (code int, err error) {
			protected := readProtection()
			report := doctor.Examine(backend, early.CheckBPF)
			if asJSON {
				err = printJSON(struct {
					Version string `json:"version"`
					doctor.Report
					protection
				}{version(), report, protected})
			} else {
				protected.print()
				printReport(report)
			}
			if err != nil || !report.SelfTest.Passed {
				code = 1
			}
			return code, err
		},
	}
}

func printReport(report doctor.Report) {
	fmt.Printf("\ndiewith %s on %s\n", version(), report.Platform)
	words := map[bool][2]string{true: {"yes", "passed"}, false: {"no", "FAILED"}}
	for _, feature := range report.Features {
		fmt.Printf("%-14s %-4s %s\n", feature.Name, words[feature.Available][0], text.Printable(feature.Detail))
	}
	fmt.Printf("\nbackend        %s: %s\nguarantee      %s\n", report.Backend, report.Detection, report.Guarantee)
	fmt.Printf("self-test      %s: %s\n", words[report.SelfTest.Passed][1], text.Printable(report.SelfTest.Detail))
}
