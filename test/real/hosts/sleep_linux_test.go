package hosts

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/diewith/diewith/test/testbed"
)

// The server is the real filesystem one. It works in the directory of its argument
// until the host's roots arrive, so a call that outran them would show.
func TestASleepingServerGivesTheResultOfADirectRun(t *testing.T) {
	if _, err := os.Stat("../../mcp/node_modules/.bin/mcp-server-filesystem"); err != nil {
		testbed.Unavailable(t, "needs its packages: npm ci --prefix test/mcp")
	}
	withEachHost(t, func(s *session) {
		filesystem, argument := filepath.Join(s.here, "../../mcp/node_modules/.bin/mcp-server-filesystem"), filepath.Join(s.bed.Dir, "bin")
		s.addServer("direct", filesystem, argument)
		s.addServer("slept", filesystem, argument)
		s.run(testbed.Diewith(), "mcp", "wrap", "--yes", "--server", "slept", "--sleep", "500ms")
		awaitPs := func(words string) {
			s.bed.Eventually("ps says "+words, func() bool { return strings.Contains(s.run(testbed.Diewith(), "ps"), words) })
		}

		c := s.converse()
		awaitPs("asleep for")
		directories := regexp.MustCompile(`Allowed directories:.*`)
		got := directories.FindString(strings.ReplaceAll(c.call("slept", "list_allowed_directories", nil), "\n", " "))
		want := directories.FindString(strings.ReplaceAll(c.call("direct", "list_allowed_directories", nil), "\n", " "))
		s.t.Log(got)
		if got != want || !strings.Contains(want, s.bed.Dir) {
			s.t.Errorf("got %q, want %q", got, want)
		}
		awaitPs("awake: it has been called")
		c.end()
		s.bed.Eventually("nothing is left", func() bool { return s.run(testbed.Diewith(), "ps", "--json") == "[]\n" })
	})
}
