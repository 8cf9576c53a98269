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
		about: "Show what this machine offers, which backend would be used and what that guarantees.\n" +
			"Then run a small tree and kill its launcher. Exit 1 if the tree survives.\n" +
			"Also count the MCP servers that are not wrapped, or stale.",
		flags: append(early.WithVariables(flags.Set{early.BackendFlag(&backend)}), flags.Switch("json", "print JSON", &asJSON)),
		run: func(rest []string) (code int, err error) {
			if err := noArguments("doctor", rest); err != nil {
				return 0, err
			}
			servers := countServers()
			report := doctor.Examine(backend, early.CheckBPF)
			if asJSON {
				err = printJSON(struct {
					Version string `json:"version"`
					doctor.Report
					Servers serverCounts `json:"mcp_servers"`
				}{version(), report, servers})
			} else {
				printReport(report)
				fmt.Printf("mcp servers    %s\n", servers)
			}
			if err != nil || !report.SelfTest.Passed {
				code = 1
			}
			return code, err
		},
	}
}

func printReport(report doctor.Report) {
	fmt.Printf("diewith %s on %s\n\n", version(), report.Platform)
	words := map[bool][2]string{true: {"yes", "passed"}, false: {"no", "FAILED"}}
	for _, feature := range report.Features {
		fmt.Printf("%-14s %-4s %s\n", feature.Name, words[feature.Available][0], text.Printable(feature.Detail))
	}
	fmt.Printf("\nbackend        %s: %s\nguarantee      %s\n", report.Backend, report.Detection, report.Guarantee)
	fmt.Printf("self-test      %s: %s\n", words[report.SelfTest.Passed][1], text.Printable(report.SelfTest.Detail))
}
