package hosts

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/diewith/diewith/internal/sys/proc"
	"github.com/diewith/diewith/test/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

// The host gets two servers. Only the first is wrapped; the other shows that
// the test would fail without diewith.
const wrapped, control = "wrapped", "control"

// host is how to drive one real host.
type host struct {
	name, config string
	// settings turn off telemetry and update checks. URL stands for the model's.
	settings string
	// add comes before a server's command line, and prompt starts a session.
	add, prompt string
	// toolCalls are how its model asks for both servers' tools.
	toolCalls []string
}

var realHosts = []host{{
	name: "gemini", config: ".gemini/settings.json",
	settings: `// a comment
{
  "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
  "privacy": {"usageStatisticsEnabled": false},
  "telemetry": {"enabled": false},
  "security": {"auth": {"selectedType": "gemini-api-key"}, "folderTrust": {"enabled": false}}
}`,
	add:    "mcp add --scope user --trust -e GREETING=hello -e LEDGER NAME",
	prompt: "--model gemini-2.5-flash --prompt hi",
	toolCalls: []string{`{"candidates":[{"finishReason":"STOP","content":{"role":"model","parts":[` +
		`{"functionCall":{"name":"mcp_wrapped_identify","args":{}}},{"functionCall":{"name":"mcp_control_identify","args":{}}}]}}]}`},
}, {
	name: "codex", config: ".codex/config.toml",
	settings: `# a comment
check_for_update_on_startup = false
analytics.enabled = false
features.plugins = false
model = "mock"
model_provider = "mock"
model_providers.mock = { name = "mock", base_url = "URL" }
`,
	add:    "mcp add NAME --env GREETING=hello --env LEDGER --",
	prompt: "exec --skip-git-repo-check -c mcp_servers.wrapped.required=true -c mcp_servers.control.required=true hi",
	toolCalls: []string{
		`{"type":"response.output_item.done","item":{"type":"function_call","call_id":"1","namespace":"mcp__wrapped","name":"identify","arguments":"{}"}}`,
		`{"type":"response.output_item.done","item":{"type":"function_call","call_id":"2","namespace":"mcp__control","name":"identify","arguments":"{}"}}`,
		`{"type":"response.completed","response":{"id":"1"}}`,
	},
}}

func TestWrappedServerWorksAndDiesWithItsHost(t *testing.T) {
	for _, h := range realHosts {
		t.Run(h.name, func(t *testing.T) {
			testbed.RequireTool(t, "node")
			if _, err := os.Stat(filepath.Join("node_modules/.bin", h.name)); err != nil {
				testbed.Unavailable(t, "needs its packages: npm ci --prefix test/real/hosts")
			}
			t.Parallel()
			if !testbed.InOwnNamespace(t) {
				return
			}
			s := newSession(t, h)
			original := s.readConfig()
			s.run(testbed.Diewith(), "mcp", "wrap", "--yes", "--server", wrapped)
			host, trees := s.useServers()
			if runs := s.run(testbed.Diewith(), "ps", "--name", wrapped, "--scope", h.name); !strings.Contains(runs, "active") {
				t.Errorf("ps does not show the server by its key and its host:\n%s", runs)
			}

			s.kill(host, trees[control].server)
			s.bed.Eventually("only the test and the control are left in this PID namespace", func() bool {
				table, err := proc.Table()
				s.bed.Check(err)
				expected := []int{1, os.Getpid(), trees[control].server.PID, trees[control].helper.PID}
				return !slices.ContainsFunc(table, func(info proc.Info) bool { return !slices.Contains(expected, info.PID) })
			})
			for _, process := range []testbed.Pinned{trees[control].server, trees[control].helper} {
				if process.Gone() {
					t.Errorf("the control's %s exited unaided", process.Name)
				}
				process.Signal(syscall.SIGKILL)
			}

			s.run(testbed.Diewith(), "mcp", "unwrap", "--yes")
			if restored := s.readConfig(); restored != original {
				t.Errorf("unwrap gives\n%s\nfor\n%s", restored, original)
			}
		})
	}
}

// session is a host with a home and a network of its own, whose own command
// has added the servers.
type session struct {
	host
	t       *testing.T
	bed     *testbed.Bed
	program string
	results <-chan []toolResult
}

func newSession(t *testing.T, h host) *session {
	b := testbed.New(t)
	b.Patience *= 3 // Gemini CLI is a large Node program
	here, err := os.Getwd()
	b.Check(err)
	leaveNetwork(b)
	url, results := startModel(t, b, h.toolCalls)
	b.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + b.Dir, "TMPDIR=" + b.Dir, "DIEWITH_STATE_DIR=" + b.Ledger,
		"GEMINI_API_KEY=none", "GOOGLE_GEMINI_BASE_URL=" + url,
	}
	b.Check(os.Mkdir(filepath.Join(b.Dir, filepath.Dir(h.config)), 0o700))
	b.WriteFile(h.config, strings.Replace(h.settings, "URL", url, 1), 0o600)
	s := &session{h, t, b, filepath.Join(here, "node_modules/.bin", h.name), results}
	for _, name := range []string{wrapped, control} {
		add := strings.Fields(strings.NewReplacer("NAME", name, "LEDGER", "DIEWITH_STATE_DIR="+b.Ledger).Replace(h.add))
		s.run(slices.Concat([]string{s.program}, add, []string{"node", filepath.Join(here, "server.js"), "I am " + name})...)
	}
	return s
}

func (s *session) run(args ...string) string {
	s.t.Helper()
	result := s.bed.Run(args...)
	if result.Code != 0 {
		s.t.Fatalf("%q: %+v", args, result)
	}
	return result.Stdout
}

func (s *session) readConfig() string {
	content, err := os.ReadFile(filepath.Join(s.bed.Dir, s.config))
	s.bed.Check(err)
	return string(content)
}

type serverTree struct{ server, helper testbed.Pinned }

// useServers starts the host, and waits until it has called both servers' tools.
func (s *session) useServers() (*testbed.Process, map[string]serverTree) {
	s.t.Helper()
	host := s.bed.Start(append([]string{s.program}, strings.Fields(s.prompt)...)...)
	s.bed.Check(host.Stdin.Close())
	trees := map[string]serverTree{}
	select {
	case results := <-s.results:
		for _, result := range results {
			trees[result.name] = serverTree{s.bed.Pin(result.server), s.bed.Pin(result.helper)}
		}
	case <-time.After(s.bed.Patience):
	}
	if len(trees) != 2 {
		s.t.Fatalf("the host brought results from %v, and not from both servers%s", trees, host)
	}
	return host, trees
}

// kill kills all of the host's processes above a server, as the command from
// npm only launches the real one.
func (s *session) kill(host *testbed.Process, server testbed.Pinned) {
	var above []testbed.Pinned
	for process := server; process.PID != host.PID; {
		process = s.bed.Pin(process.PPID)
		above = append(above, process)
	}
	for _, process := range slices.Backward(above) {
		process.Signal(syscall.SIGKILL)
		process.AwaitGone()
	}
}
