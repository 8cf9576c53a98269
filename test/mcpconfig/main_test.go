package mcpconfig

import (
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/diewith/diewith/test/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

const (
	cursorFile = ".cursor/mcp.json"
	oneServer  = `{"mcpServers": {"s": {"command": "server", "args": ["--key=SECRET"], "env": {"KEY": "SECRET"}}}}`
)

// home is a bed whose directory is the user's home. No variable leads out of it.
type home struct {
	*testbed.Bed
	t *testing.T
}

func newHome(t *testing.T) *home {
	t.Parallel()
	return makeHome(t)
}

func makeHome(t *testing.T) *home {
	b := testbed.New(t)
	b.Env = []string{"HOME=" + b.Dir, "PATH=/usr/bin:/bin", "DIEWITH_STATE_DIR=" + b.Ledger}
	return &home{b, t}
}

func (h *home) path(name string) string { return filepath.Join(h.Dir, name) }

func (h *home) write(name, content string) string {
	h.Check(os.MkdirAll(filepath.Dir(h.path(name)), 0o755))
	return h.WriteFile(name, content, 0o644)
}

func (h *home) read(name string) string {
	content, err := os.ReadFile(h.path(name))
	h.Check(err)
	return string(content)
}

func (h *home) expectContent(name, want string) {
	h.t.Helper()
	if got := h.read(name); got != want {
		h.t.Errorf("%s:\n got %s\nwant %s", name, got, want)
	}
}

// mcp runs diewith mcp, and checks its exit status and what it says.
func (h *home) mcp(args string, code int, says ...string) testbed.Result {
	h.t.Helper()
	result := h.Run(append([]string{testbed.Diewith(), "mcp"}, strings.Fields(args)...)...)
	said := result.Stdout + result.Stderr
	if result.Code != code || strings.Contains(said, "SECRET") {
		h.t.Errorf("mcp %s: want status %d and no secret, got %+v", args, code, result)
	}
	for _, want := range says {
		if !strings.Contains(said, want) {
			h.t.Errorf("mcp %s does not say %q:\n%s", args, want, said)
		}
	}
	return result
}

type listed struct{ Host, File, Name, State, Command, Diewith string }

func (h *home) list(args string) (servers []listed) {
	h.t.Helper()
	h.Check(json.Unmarshal([]byte(h.mcp("list --json "+args, 0).Stdout), &servers))
	return servers
}

func (h *home) expectStates(args, want string) {
	h.t.Helper()
	var states []string
	for _, server := range h.list(args) {
		states = append(states, server.State)
	}
	if got := strings.Join(states, ", "); got != want {
		h.t.Errorf("the servers are %q, want %q", got, want)
	}
}

// link puts a link to diewith in a new directory, and returns its path.
func (h *home) link(dir string) string {
	h.Check(os.MkdirAll(h.path(dir), 0o755))
	h.Check(os.Symlink(testbed.Diewith(), h.path(dir+"/diewith")))
	return h.path(dir + "/diewith")
}

// install links diewith into a directory on PATH, as a package manager does.
func (h *home) install() string {
	link := h.link("bin")
	h.Env = append(h.Env, "PATH="+filepath.Dir(link)+":/usr/bin:/bin")
	return link
}

// appDirectory is where desktop programs keep their settings, under the home directory.
func appDirectory() string {
	if runtime.GOOS == "darwin" {
		return "Library/Application Support/"
	}
	return ".config/"
}
