//go:build linux || darwin || freebsd || openbsd || netbsd

package main

import (
	"fmt"
	"strings"

	mcpconfig "github.com/diewith/diewith/internal/mcp/config"
)

// serverCounts is how the stdio servers that mcp list shows stand. Each is counted once.
type serverCounts struct {
	Wrapped    int `json:"wrapped"`
	NotWrapped int `json:"not_wrapped"`
	Stale      int `json:"stale"`
	// Outdated are wrapped in the older form.
	Outdated int `json:"outdated"`
	Skipped  int `json:"skipped"`
	// UnreadFiles may have more.
	UnreadFiles int `json:"unread_files"`
}

func countServers() (counts serverCounts) {
	var every mcpChoice
	survey, err := every.survey()
	if err != nil { // with no home directory there are no configs
		return counts
	}
	counts.UnreadFiles = len(survey.Failures) + len(survey.Warnings)
	for _, s := range survey.servers(&every) {
		switch {
		case s.State == mcpconfig.Wrapped && s.Outdated:
			counts.Outdated++
		case s.State == mcpconfig.Wrapped:
			counts.Wrapped++
		case s.State == mcpconfig.NotWrapped:
			counts.NotWrapped++
		case s.State == mcpconfig.Stale:
			counts.Stale++
		case s.State == mcpconfig.Skipped:
			counts.Skipped++
		}
	}
	return counts
}

func (c serverCounts) String() string {
	if c == (serverCounts{}) {
		return "none found"
	}
	parts := []string{fmt.Sprintf("%d wrapped, %d not wrapped, %d stale", c.Wrapped, c.NotWrapped, c.Stale)}
	add := func(count int, text string) {
		if count > 0 {
			parts = append(parts, text)
		}
	}
	add(c.Outdated, fmt.Sprint(c.Outdated, " in the older form"))
	add(c.Skipped, fmt.Sprint(c.Skipped, " skipped"))
	add(c.UnreadFiles, counted(c.UnreadFiles, "unreadable file"))
	if c != (serverCounts{Wrapped: c.Wrapped}) {
		return strings.Join(parts, ", ") + "; diewith mcp list says what to do"
	}
	return parts[0]
}
