package transparency

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/diewith/diewith/internal/sys/proc"
	"github.com/diewith/diewith/test/testbed"
)

// shownBy returns what ps shows of a process and of all below it, a line for each.
func shownBy(pid int) []string {
	args, _ := proc.Args(pid)
	lines := []string{strings.TrimSpace(strings.Join(args, " "))}
	for _, child := range proc.ChildrenAnyhow(pid) {
		lines = append(lines, shownBy(child)...)
	}
	return lines
}

func TestOnlyTheCommandShowsItsArguments(t *testing.T) {
	command := act("say ready hold", "my-server", "", "hunter2")
	type line struct {
		program, words string
		// shown is what the first process shows after its program.
		shown string
	}
	forEach(t, map[string]line{
		"run":          {"diewith", "--name my-server --on-stop true --", ""},
		"no dashes":    {"diewith", "", ""},
		"mcp run":      {"diewith", "mcp run --", " mcp run"},
		"another name": {"my diewith", "-q --", ""},
		"tini":         {"tini", "-g --", ""},
		"dumb-init":    {"dumb-init", "", ""},
	}, func(t *testing.T, b *testbed.Bed, c line) {
		program := filepath.Join(b.Dir, c.program)
		b.Check(os.Symlink(testbed.Diewith(), program))
		p := b.Start(slices.Concat([]string{program}, strings.Fields(c.words), command)...)
		p.Expect("ready")
		wantShownOnce(t, shownBy(p.PID), program+c.shown, command)
	})
}

func wantShownOnce(t *testing.T, lines []string, first string, command []string) {
	t.Helper()
	matches := slices.DeleteFunc(slices.Clone(lines), func(line string) bool {
		return !strings.Contains(line, "my-server") && !strings.Contains(line, "hunter2")
	})
	if lines[0] != first || !slices.Equal(matches, []string{strings.Join(command, " ")}) {
		t.Errorf("ps shows %q", lines)
	}
}
