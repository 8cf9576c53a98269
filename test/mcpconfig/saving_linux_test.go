package mcpconfig

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/test/testbed"
)

// wrapSignalled starts a wrap that gets a signal once it has written its draft.
func (h *home) wrapSignalled(sig syscall.Signal, server string) *testbed.Process {
	return h.Start(testbed.RequireTool(h.t, "strace"), "-f", "-qq", "-o", "/dev/null", "-e", "trace=fsync", "-e", fmt.Sprintf("inject=fsync:signal=%d", sig),
		testbed.Diewith(), "mcp", "wrap", "--yes", "--server", server)
}

func TestSignalInMidWriteLeavesNoCopy(t *testing.T) {
	for _, sig := range []syscall.Signal{unix.SIGINT, unix.SIGTERM, unix.SIGHUP} {
		t.Run(sig.String(), func(t *testing.T) {
			h := newHome(t)
			h.write(cursorFile, oneServer)
			if result := h.wrapSignalled(sig, "s").Finish(); result.Signal != sig {
				t.Errorf("it did not die of the signal: %+v", result)
			}
			h.expectNoDraft(".cursor")
			h.expectStates("", "wrapped")
		})
	}
}

func TestLaterWrapRemovesTheCopyThatSIGKILLLeft(t *testing.T) {
	h := newHome(t)
	h.write(cursorFile, servers(entry("a", "a"), entry("b", "b")))
	h.wrapSignalled(unix.SIGKILL, "a").Finish()
	usersOwn := h.write(".cursor/.mcp.json.diewith-backup", oneServer)
	if result := h.mcp("wrap --dry-run", 0); strings.Contains(result.Stdout, "removed") {
		t.Errorf("a dry run changed something: %s", result.Stdout)
	}
	h.mcp("unwrap --yes", 0, "nothing to unwrap", "a copy that a killed diewith had left")
	h.Check(os.Remove(usersOwn))
	h.expectNoDraft(".cursor")
}

func TestTwoWrapsAtOnceLoseNoEdit(t *testing.T) {
	h := newHome(t)
	h.write(cursorFile, servers(entry("a", "a"), entry("b", "b")))
	p := h.wrapSignalled(unix.SIGSTOP, "a")
	h.Eventually("there is a draft", func() bool {
		entries, _ := os.ReadDir(h.path(".cursor"))
		return len(entries) == 2
	})
	h.mcp("wrap --yes --server b", 125, "another process is changing it; try again")
	h.Eventually("the first wrap goes on", func() bool {
		_ = unix.Kill(-p.PID, unix.SIGCONT) // it may not have stopped yet
		return strings.Contains(h.read(cursorFile), "diewith")
	})
	h.WantExit(p.Finish(), 0)
	h.expectStates("", "wrapped, not wrapped")
}

func TestHugeShapesGetAQuickAnswer(t *testing.T) {
	keys := func(count int) string {
		var text strings.Builder
		for i := range count {
			fmt.Fprintf(&text, "  k%d: 1\n", i)
		}
		return text.String()
	}
	for name, c := range map[string]struct {
		content, says string
		code          int
	}{
		"wide YAML":               {"mcp_servers:\n" + keys(50_000), "over 20,000 keys", 125},
		"the widest YAML allowed": {"mcp_servers: {}\nother:\n" + keys(6_600), "no MCP servers", 0},
		"YAML under a long key":   {"mcp_servers: {}\n" + strings.Repeat("k", 900_000) + ":\n" + keys(6_000), "very long keys", 125},
		"a dotted TOML key":       {"mcp_servers" + strings.Repeat(".a", 5_000_000) + " = 1", "over a million", 125},
		"a dotted TOML header":    {"[mcp_servers" + strings.Repeat(".a", 5_000_000) + "]", "over a million", 125},
		"the most dots allowed":   {"mcp_servers" + strings.Repeat(".a", 999_000) + " = 1", "nested over 1,000 deep", 125},
		"a TOML list without end": {"mcp_servers = [" + strings.Repeat("1,", 5_000_000), "over a million", 125},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHome(t)
			h.write("file", c.content)
			// The caps are on processor time and on memory, so a busy machine does not matter.
			result := h.Run(testbed.Shell(`ulimit -t 8; ulimit -v 2000000; exec "$@"`, testbed.Diewith(), "mcp", "list", "file")...)
			if result.Code != c.code || !strings.Contains(result.Stdout+result.Stderr, c.says) {
				t.Errorf("exit status %d (signal %d): %.300s%.300s", result.Code, result.Signal, result.Stdout, result.Stderr)
			}
		})
	}
}
