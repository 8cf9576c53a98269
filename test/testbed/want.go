package testbed

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// WantExit checks the status, and that stderr has each of the phrases.
func (b *Bed) WantExit(result Result, code int, phrases ...string) {
	b.t.Helper()
	if result.Code != code {
		b.t.Errorf("exit status %d (signal %d), want %d; output:\n%s%s", result.Code, result.Signal, code, result.Stdout, result.Stderr)
	}
	for _, phrase := range phrases {
		if !strings.Contains(result.Stderr, phrase) {
			b.t.Errorf("%q is missing from stderr:\n%s", phrase, result.Stderr)
		}
	}
}

// WantSilentExit checks the status, and that stderr is empty.
func (b *Bed) WantSilentExit(result Result, code int) {
	b.t.Helper()
	b.WantExit(result, code)
	if result.Stderr != "" {
		b.t.Errorf("stderr is not empty:\n%s", result.Stderr)
	}
}

// WantFile checks the content of a file in Dir.
func (b *Bed) WantFile(name, want string) {
	b.t.Helper()
	if got, err := os.ReadFile(filepath.Join(b.Dir, name)); err != nil || string(got) != want {
		b.t.Errorf("%s holds %.200q (%v), want %.200q", name, got, err, want)
	}
}

// Output returns what has come so far.
func (p *Process) Output() (stdout, stderr string) { return p.stdout.String(), p.stderr.String() }

// WantReports checks all the reports but "ready" and "launched", in order.
func (p *Process) WantReports(want ...string) {
	p.bed.t.Helper()
	got := slices.DeleteFunc(p.Reports(), func(word string) bool { return word == "ready" || word == "launched" })
	if !slices.Equal(got, want) {
		p.bed.t.Errorf("reports are %q, want %q%s", got, want, p)
	}
}
