//go:build linux || darwin || freebsd || openbsd || netbsd

package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/diewith/diewith/internal/format/ledger"
	"github.com/diewith/diewith/internal/format/text"
	mcpconfig "github.com/diewith/diewith/internal/mcp/config"
	"github.com/diewith/diewith/internal/survey/runs"
	"github.com/diewith/diewith/internal/survey/watcher"
)

// protection is the first part of the doctor's report: what diewith looks after for this user.
type protection struct {
	Watcher struct {
		Running bool `json:"running"`
		PID     int  `json:"pid"`
		DryRun  bool `json:"dry_run"`
	} `json:"watcher"`
	Counts serverCounts `json:"mcp_servers"`
	// Asleep has the name of each running server that is asleep now.
	Asleep []string `json:"asleep"`
	// NotCovered has a line for each server that is not fully protected, and each file that could not be read.
	NotCovered []string `json:"not_covered"`

	wrapped []string
}

// serverCounts is how the stdio servers that mcp list shows stand. Each is counted once.
type serverCounts struct {
	Wrapped    int `json:"wrapped"`
	NotWrapped int `json:"not_wrapped"`
	Stale      int `json:"stale"`
	// Outdated are wrapped in the older form.
	Outdated    int `json:"outdated"`
	Uncovered   int `json:"uncovered"`
	Skipped     int `json:"skipped"`
	UnreadFiles int `json:"unread_files"`
}

func readProtection() protection {
	p := protection{Asleep: []string{}, NotCovered: []string{}}
	if instance, running := watcher.Running(); running {
		p.Watcher.Running, p.Watcher.PID, p.Watcher.DryRun = true, instance.PID, instance.DryRun
	}
	// The report has a row of its own for a ledger that cannot be read.
	if sleepers, err := runs.Take(func(r *ledger.Record) bool { return r.Sleep != nil && r.Sleep.Asleep }); err == nil {
		for _, run := range sleepers.Runs {
			if run.State == runs.Active {
				p.Asleep = append(p.Asleep, run.Name)
			}
		}
	}
	var every mcpChoice
	configs, err := every.read()
	if err != nil { // with no home directory there are no configs
		return p
	}
	for config, s := range configs.servers(&every) {
		p.add(config, s)
	}
	for _, err := range slices.Concat(configs.Failures, configs.Warnings) {
		p.Counts.UnreadFiles++
		p.NotCovered = append(p.NotCovered, err.Error())
	}
	return p
}

func (p *protection) add(config *mcpconfig.Config, s *mcpconfig.Server) {
	name, reason := s.Label()+" ("+s.Host.Name+")", s.Reason
	switch {
	case s.State == mcpconfig.Remote:
		return
	case s.State == mcpconfig.Wrapped && !s.Outdated:
		p.Counts.Wrapped++
		p.wrapped = append(p.wrapped, name)
		return
	case s.State == mcpconfig.Wrapped:
		p.Counts.Outdated++
	case s.State == mcpconfig.NotWrapped:
		p.Counts.NotWrapped++
	case s.State == mcpconfig.Stale:
		p.Counts.Stale++
	case s.State == mcpconfig.Uncovered:
		p.Counts.Uncovered++
	case s.State == mcpconfig.Skipped:
		p.Counts.Skipped++
	}
	switch {
	case reason != "":
	case config.PasteOnly():
		reason = "it is not wrapped; diewith mcp wrap shows what you could paste into its file"
	default:
		reason = "it is not wrapped; run diewith setup"
	}
	p.NotCovered = append(p.NotCovered, name+": "+reason)
}

func (p *protection) print() {
	row := func(title, content string) { fmt.Printf("%-14s %s\n", title, text.Printable(content)) }
	switch {
	case !p.Watcher.Running:
		row("watcher", "not running, so leftovers stay; diewith setup starts it, or says how to")
	case p.Watcher.DryRun:
		row("watcher", fmt.Sprintf("running as process %d, but as a dry run, so it ends nothing", p.Watcher.PID))
	default:
		row("watcher", fmt.Sprintf("running as process %d; diewith orphans --history shows what it has ended", p.Watcher.PID))
	}
	if p.Counts == (serverCounts{}) {
		row("mcp servers", "none found")
	} else {
		row("mcp servers", countedNames(p.wrapped, "wrapped"))
		row("", countedNames(p.Asleep, "asleep now"))
	}
	title := "not covered"
	for _, line := range p.NotCovered {
		row(title, line)
		title = ""
	}
}

func countedNames(names []string, state string) string {
	if len(names) == 0 {
		return "none " + state
	}
	return fmt.Sprintf("%d %s: %s", len(names), state, strings.Join(names, ", "))
}
