package inits

import (
	"slices"
	"strings"
	"testing"

	"github.com/diewith/diewith/test/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

var (
	wrap  = testbed.Wrap
	act   = testbed.Act
	shell = testbed.Shell
)

// newBed also makes the test parallel.
func newBed(t *testing.T) *testbed.Bed {
	t.Helper()
	t.Parallel()
	return testbed.New(t)
}

// wantExit checks the status, and that stderr has each of the phrases.
func wantExit(t *testing.T, result testbed.Result, code int, phrases ...string) {
	t.Helper()
	if result.Code != code {
		t.Errorf("exit status %d (signal %d), want %d; stderr:\n%s", result.Code, result.Signal, code, result.Stderr)
	}
	for _, phrase := range phrases {
		if !strings.Contains(result.Stderr, phrase) {
			t.Errorf("%q is missing from stderr:\n%s", phrase, result.Stderr)
		}
	}
}

func wantSilentExit(t *testing.T, result testbed.Result, code int) {
	t.Helper()
	wantExit(t, result, code)
	if result.Stderr != "" {
		t.Errorf("stderr is not empty:\n%s", result.Stderr)
	}
}

// wantReports checks all the reports but "ready" and "launched", in order.
func wantReports(t *testing.T, p *testbed.Process, want ...string) {
	t.Helper()
	if got := events(p); !slices.Equal(got, want) {
		t.Errorf("reports are %q, want %q%s", got, want, p)
	}
}

func events(p *testbed.Process) []string {
	return slices.DeleteFunc(p.Reports(), func(word string) bool { return word == "ready" || word == "launched" })
}
