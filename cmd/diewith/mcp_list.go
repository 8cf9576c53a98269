//go:build linux || darwin || freebsd || openbsd || netbsd

package main

import (
	"cmp"
	"fmt"
	"os"
	"text/tabwriter"

	"github.com/diewith/diewith/internal/format/flags"
	"github.com/diewith/diewith/internal/format/text"
	mcpconfig "github.com/diewith/diewith/internal/mcp/config"
	"github.com/diewith/diewith/internal/sys/spawn"
)

// serverJSON has no arguments and no environment, as those may be secret.
type serverJSON struct {
	Host    string          `json:"host"`
	File    string          `json:"file"`
	Line    int             `json:"line"`
	Name    string          `json:"name"`
	Project string          `json:"project"`
	State   mcpconfig.State `json:"state"`
	Reason  string          `json:"reason"`
	Command string          `json:"command"`
	Diewith string          `json:"diewith"`
}

func mcpListCommand() *command {
	var (
		choice mcpChoice
		asJSON bool
	)
	return choice.command(&command{
		usage: "diewith mcp list [flags] [FILE...]",
		about: "Show each host's servers: wrapped, not wrapped, remote, skipped, or stale, which is\n" +
			"wrapped with a diewith that is no longer there. With no FILE, find this user's configs,\n" +
			"the current directory's, and those of plugins and extensions.",
		flags: []flag{flags.Switch("json", "print JSON", &asJSON)},
	}, func() (int, error) {
		survey, err := choice.survey()
		if err != nil {
			return spawn.ExitFailure, err
		}
		for _, err := range survey.Warnings {
			warn("%v", err)
		}
		if asJSON {
			survey.failed(printJSON(serverRows(survey, &choice)))
		} else {
			survey.failed(printServers(survey, &choice))
		}
		return survey.outcome()
	})
}

func serverRows(survey *mcpSurvey, choice *mcpChoice) []serverJSON {
	rows := []serverJSON{}
	for config, s := range survey.servers(choice) {
		rows = append(rows, serverJSON{s.Host.Scope, config.Path, s.Line, s.Name, s.Project, s.State, s.Reason, s.Program, s.Diewith})
	}
	return rows
}

func printServers(survey *mcpSurvey, choice *mcpChoice) error {
	out, heading := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0), ""
	for config, s := range survey.servers(choice) {
		if next := s.Host.Name + ": " + config.Path; next != heading {
			heading = next
			fmt.Fprintln(out, text.Printable(heading))
		}
		detail := cmp.Or(s.Program, s.Reason, "-")
		if s.Program != "" && s.Reason != "" {
			detail += " (" + s.Reason + ")"
		}
		fmt.Fprintf(out, "  %s\t%s\t%s\n", text.Printable(serverLabel(s)), s.State, text.Printable(detail))
	}
	if heading == "" && len(survey.Failures) == 0 {
		fmt.Fprintln(out, text.Printable(choice.noServers()))
	}
	return out.Flush()
}
