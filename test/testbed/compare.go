package testbed

import (
	"os"
	"strings"
	"testing"
)

// Wrapper returns the command line that runs a command, with or without diewith.
type Wrapper func(command ...string) []string

// DirectAndWrapped runs a test twice, in parallel: directly, which shows that
// what it expects is right, and under diewith with some flags.
func DirectAndWrapped(t *testing.T, flags string, test func(t *testing.T, b *Bed, wrapper Wrapper)) {
	t.Helper()
	t.Parallel()
	for name, wrapper := range map[string]Wrapper{
		"direct":  func(command ...string) []string { return command },
		"wrapped": func(command ...string) []string { return Wrap(flags, command...) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, New(t), wrapper)
		})
	}
}

// Python returns the command line of Python with a script, and its arguments. It
// prefers the system's, as the one in PATH may be a version manager's script.
func Python(t testing.TB, script string, args ...string) []string {
	t.Helper()
	path := "/usr/bin/python3"
	if _, err := os.Stat(path); err != nil {
		path = RequireTool(t, "python3")
	}
	return append([]string{path, "-c", script}, args...)
}

// Quote returns a command line as a shell needs it typed.
func Quote(args ...string) string {
	var words []string
	for _, arg := range args {
		words = append(words, "'"+strings.ReplaceAll(arg, "'", `'\''`)+"'")
	}
	return strings.Join(words, " ")
}
