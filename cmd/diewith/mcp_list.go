//go:build linux || darwin || freebsd || openbsd || netbsd

package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/diewith/diewith/internal/format/flags"
	"github.com/diewith/diewith/internal/format/text"
	mcpconfig "github.com/diewith/diewith/internal/mcp/config"
	"github.com/diewith/diewith/internal/mcp/container"
	"github.com/diewith/diewith/internal/mcp/proxy"
)

// serverRow is a server as list shows it. It has no arguments and no environment, as those may be secret.
type serverRow struct {
	Host    string          `json:"host"`
	File    string          `json:"file"`
	Line    int             `json:"line"`
	Name    string          `json:"name"`
	Project string          `json:"project"`
	State   mcpconfig.State `json:"state"`
	Reason  string          `json:"reason"`
	Command string          `json:"command"`
	Diewith string          `json:"diewith"`
	// Sleep is the value of its --sleep, or "" if it never sleeps.
	Sleep     string `json:"sleep"`
	Stateless bool   `json:"stateless"`
	// CanSleep says that it has --sleep, or that wrap could give it that flag.
	CanSleep bool `json:"can_sleep"`

	server *mcpconfig.Server
}

func mcpListCommand() *command {
	var (
		choice mcpChoice
		asJSON bool
	)
	return choice.command(&command{
		usage: "diewith mcp list [flags] [FILE...]",
		about: "Show each host's servers, which of them are wrapped and may sleep, and why others are not.\n" +
			"With no FILE, find this user's configs, the current directory's, and those of plugins\n" +
			"and extensions.",
		flags: []flag{flags.Switch("json", "print JSON", &asJSON)},
	}, func() error {
		configs, err := choice.read()
		if err != nil {
			return err
		}
		for _, err := range configs.Warnings {
			warn("%v", err)
		}
		switch rows := serverRows(configs, &choice); {
		case asJSON:
			err = printJSON(rows)
		case len(rows) > 0:
			err = printServers(rows)
		case len(configs.Failures) == 0:
			fmt.Println(text.Printable(choice.noServers()))
		}
		configs.fail(err)
		return errors.Join(configs.Failures...)
	})
}

func serverRows(configs *mcpConfigs, choice *mcpChoice) []serverRow {
	rows, reader, systemAllows := []serverRow{}, newFlagReader(), proxy.CanSleep() == nil
	for config, s := range configs.servers(choice) {
		row := serverRow{
			Host: s.Host.Scope, File: config.Path, Line: s.Line, Name: s.Name, Project: s.Project, State: s.State,
			Reason: s.Reason, Command: text.HideSecrets(s.Program), Diewith: s.Diewith, server: s,
		}
		startsHere := s.State != mcpconfig.Remote && s.State != mcpconfig.Skipped
		row.CanSleep = systemAllows && startsHere && !container.Involved(s.OwnLine())
		for _, written := range reader.read(s.WrapperWords()) {
			after, err := flags.Duration(written.value)
			switch {
			case written.name == "stateless":
				row.Stateless = true
			case written.name == "sleep" && (after > 0 || err != nil): // the host may expand a variable
				row.Sleep = written.value
			}
		}
		rows = append(rows, row)
	}
	return rows
}

// sleepNote is "" for a server that diewith does not start.
func (r serverRow) sleepNote() string {
	switch {
	case r.State != mcpconfig.Wrapped:
		return ""
	case !r.CanSleep:
		return "cannot sleep"
	case r.Sleep == "":
		return "stays awake, as it has no --sleep"
	case r.Stateless:
		return "may sleep after " + r.Sleep
	}
	return "may sleep after " + r.Sleep + ", until it is first called"
}

func printServers(rows []serverRow) error {
	out, heading := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0), ""
	for _, row := range rows {
		if next := row.server.Host.Name + ": " + row.File; next != heading {
			heading = next
			fmt.Fprintln(out, text.Printable(heading))
		}
		notes := strings.Join(slices.DeleteFunc([]string{row.sleepNote(), row.Reason}, func(note string) bool { return note == "" }), "; ")
		detail := cmp.Or(row.Command, notes, "-")
		if row.Command != "" && notes != "" {
			detail += " (" + notes + ")"
		}
		fmt.Fprintf(out, "  %s\t%s\t%s\n", text.Printable(row.server.Label()), row.State, text.Printable(detail))
	}
	return out.Flush()
}
