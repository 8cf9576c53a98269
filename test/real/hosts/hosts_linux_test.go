package hosts

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/diewith/diewith/internal/sys/proc"
	"github.com/diewith/diewith/test/testbed"
)

// The host gets two servers. Only the first is wrapped; the other shows that
// the test would fail without diewith.
const wrapped, control = "wrapped", "control"

func TestWrappedServerWorksAndDiesWithItsHost(t *testing.T) {
	withEachHost(t, func(s *session) {
		s.addServer(wrapped, s.leakyServer(wrapped)...)
		s.addServer(control, s.leakyServer(control)...)
		original := s.readConfig()
		s.run(testbed.Diewith(), "mcp", "wrap", "--yes", "--server", wrapped)
		host := s.converse()
		host.identify(wrapped, wrapped)
		server, helper := host.identify(control, control)
		if runs := s.run(testbed.Diewith(), "ps", "--name", wrapped, "--scope", s.scope); !strings.Contains(runs, "active") {
			s.t.Errorf("ps does not show the server by its key and its host:\n%s", runs)
		}

		host.killAbove(server)
		s.bed.Eventually("only the test and the control are left in this PID namespace", func() bool {
			table, err := proc.Table()
			s.bed.Check(err)
			expected := []int{1, os.Getpid(), server.PID, helper.PID}
			return !slices.ContainsFunc(table, func(info proc.Info) bool { return !slices.Contains(expected, info.PID) })
		})
		for _, process := range []testbed.Pinned{server, helper} {
			if process.Gone() {
				s.t.Errorf("the control's %s exited unaided", process.Name)
			}
			process.Signal(syscall.SIGKILL)
		}

		// Claude Code keeps its own notes in the file, too.
		wrappedConfig := s.readConfig()
		s.run(testbed.Diewith(), "mcp", "unwrap", "--yes")
		if restored := s.readConfig(); restored != original && s.name != claude.name || restored == wrappedConfig {
			s.t.Errorf("unwrap gives\n%s\nfor\n%s", restored, original)
		}
	})
}

// leakyServer is the command line of server.js, whose tool repeats the word.
func (s *session) leakyServer(word string) []string {
	return []string{"node", filepath.Join(s.here, "server.js"), "I am " + word}
}

// identify calls the tool of a leakyServer, which must have been given the word.
func (c *conversation) identify(name, word string) (server, helper testbed.Pinned) {
	c.session.t.Helper()
	result := c.call(name, "identify", nil)
	found := regexp.MustCompile(`server=(\d+) helper=(\d+) argument=I am ` + word + ` greeting=hello`).FindStringSubmatch(result)
	if found == nil {
		c.session.t.Fatalf("%s answered %q%s", name, result, c.Process)
	}
	serverPID, _ := strconv.Atoi(found[1])
	helperPID, _ := strconv.Atoi(found[2])
	return c.session.bed.Pin(serverPID), c.session.bed.Pin(helperPID)
}
