// Package recipe takes examples out of the pages under docs/, so that tests run
// the very text that readers copy.
package recipe

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// Recipe is a code block of a page.
type Recipe struct {
	Text string
	t    testing.TB
}

// Find returns the first code block of a page that has the marker in it.
func Find(t testing.TB, page, marker string) Recipe {
	t.Helper()
	for i, block := range strings.Split(read(t, page), "```") {
		if _, body, _ := strings.Cut(block, "\n"); i%2 == 1 && strings.Contains(body, marker) {
			return Recipe{body, t}
		}
	}
	t.Fatalf("%s has no recipe with %q", page, marker)
	return Recipe{}
}

func read(t testing.TB, page string) string {
	t.Helper()
	dir, _ := os.Getwd() // without one, the page is not found
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if text, err := os.ReadFile(filepath.Join(dir, "docs", page)); err == nil {
			return string(text)
		}
	}
	t.Fatalf("no directory above the test has docs/%s", page)
	return ""
}

// With returns the recipe with each old replaced. It fails the test if there is none.
func (r Recipe) With(old, replacement string) Recipe {
	r.t.Helper()
	if !strings.Contains(r.Text, old) {
		r.t.Fatalf("%q is missing from the recipe:\n%s", old, r.Text)
	}
	r.Text = strings.ReplaceAll(r.Text, old, replacement)
	return r
}

// Field returns what the pattern's first group matches.
func (r Recipe) Field(pattern string) string {
	r.t.Helper()
	match := regexp.MustCompile(pattern).FindStringSubmatch(r.Text)
	if match == nil {
		r.t.Fatalf("%q matches nothing in the recipe:\n%s", pattern, r.Text)
	}
	return match[1]
}

// Entrypoint returns a Dockerfile's ENTRYPOINT, or a pod's command.
func (r Recipe) Entrypoint() []string {
	r.t.Helper()
	return r.list(`(?:ENTRYPOINT|command:) (\[.*\])`)
}

// CommandLine returns Entrypoint followed by a Dockerfile's CMD, or a pod's args.
func (r Recipe) CommandLine() []string {
	r.t.Helper()
	return append(r.Entrypoint(), r.list(`(?:CMD|args:) (\[.*\])`)...)
}

func (r Recipe) list(pattern string) (words []string) {
	r.t.Helper()
	if err := json.Unmarshal([]byte(r.Field(pattern)), &words); err != nil {
		r.t.Fatalf("%v in the recipe:\n%s", err, r.Text)
	}
	return words
}
