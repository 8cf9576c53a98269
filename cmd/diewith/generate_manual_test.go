//go:build linux || darwin || freebsd || openbsd || netbsd

package main

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/diewith/diewith/internal/format/flags"
)

const commandsPage = "../../docs/commands.md"

// The page holds the flags of the most used commands, each list between two comments.
func TestGeneratedFilesIncludeTheManualsFlagTables(t *testing.T) {
	page, err := os.ReadFile(commandsPage)
	if err != nil {
		t.Fatal(err)
	}
	want := string(page)
	for _, m := range allModes() {
		if !slices.Contains([]string{"run", "ps", "stop", "orphans"}, m.name) {
			continue
		}
		table := flagTable(slices.DeleteFunc(slices.Clone(m.flags), func(f flag) bool { return f.Long == "help" }))
		opening, closing := "<!-- flags of "+m.name+", from make generate -->\n", "<!-- end -->\n"
		block := regexp.MustCompile("(?s)" + opening + ".*?" + closing)
		if !block.MatchString(want) {
			t.Errorf("docs/commands.md has no place for the flags of %s; add:\n%s%s", m.name, opening, closing)
		}
		want = block.ReplaceAllLiteralString(want, opening+table+closing)
	}
	if *updateGenerated {
		if err := os.WriteFile(commandsPage, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if string(page) != want {
		t.Error("docs/commands.md is stale; run: go test ./cmd/diewith -run TestGeneratedFiles -update")
	}
}

func flagTable(set flags.Set) string {
	table := "| Flag | Meaning |\n|---|---|\n"
	for _, f := range set {
		if f.Heading != "" {
			table += "| **" + f.Heading + "** | |\n"
		}
		table += "| `" + f.Spelling() + "` | " + strings.ReplaceAll(f.Help, "|", `\|`) + " |\n"
	}
	return table
}
