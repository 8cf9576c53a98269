package hosts

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/diewith/diewith/test/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

// host is how to drive one real host. In its strings, URL stands for the model's
// address, HOME for its home, SERVER for a server's name, TOOL for a tool's, and ARCH for npm's name of ours.
type host struct {
	// name is its command, and scope what diewith calls it.
	name, scope string
	// program is its file under node_modules. No install script is run, so for some
	// that is the one that the script would have linked.
	program string
	// settings are the content of config. With environment, they turn off telemetry
	// and update checks.
	config, settings, environment string
	// add comes before a server's command line, and prompt starts a conversation.
	// perServer is added to that for each server.
	add, prompt, perServer string
	// interactive is prompt for its full screen, and quit is typed there to leave it.
	interactive, quit string

	speaks dialect
	// namespace and tool are how its model names a server's tool.
	namespace, tool string
	// shellTool takes a command as its argument shellArgument.
	shellTool, shellArgument string
}

var (
	claude = host{
		name: "claude", scope: "claude-code", program: "@anthropic-ai/claude-code-linux-ARCH/claude",
		config: ".claude.json", settings: `{"hasCompletedOnboarding": true, "customApiKeyResponses": {"approved": ["none"]},
  "projects": {"HOME": {"hasTrustDialogAccepted": true}}}`,
		interactive: "hi --permission-mode default --allowedTools Bash", quit: "/exit",
		environment: "ANTHROPIC_API_KEY=none ANTHROPIC_BASE_URL=URL CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1 ENABLE_TOOL_SEARCH=false",
		add:         "mcp add --scope user SERVER -e GREETING=hello -e LEDGER --",
		prompt:      "--print hi --permission-mode default --allowedTools Bash", perServer: "mcp__SERVER",
		speaks: messagesAPI, tool: "mcp__SERVER__TOOL", shellTool: "Bash", shellArgument: "command",
	}
	codex = host{
		name: "codex", scope: "codex", program: ".bin/codex",
		config: ".codex/config.toml", settings: `# a comment
check_for_update_on_startup = false
analytics.enabled = false
features.plugins = false
model = "mock"
model_provider = "mock"
model_providers.mock = { name = "mock", base_url = "URL" }
projects."HOME".trust_level = "trusted"
`,
		interactive: "--sandbox danger-full-access --ask-for-approval never hi", quit: "/quit",
		add:    "mcp add SERVER --env GREETING=hello --env LEDGER --",
		prompt: "exec --skip-git-repo-check --sandbox danger-full-access hi", perServer: "-c mcp_servers.SERVER.required=true",
		speaks: responsesAPI, namespace: "mcp__SERVER", tool: "TOOL", shellTool: "exec_command", shellArgument: "cmd",
	}
	gemini = host{
		name: "gemini", scope: "gemini", program: ".bin/gemini",
		config: ".gemini/settings.json", settings: `// a comment
{
  "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
  "privacy": {"usageStatisticsEnabled": false},
  "telemetry": {"enabled": false},
  "security": {"auth": {"selectedType": "gemini-api-key"}, "folderTrust": {"enabled": false}}
}`,
		environment: "GEMINI_API_KEY=none GOOGLE_GEMINI_BASE_URL=URL",
		add:         "mcp add --scope user --trust -e GREETING=hello -e LEDGER SERVER",
		prompt:      "--model gemini-2.5-flash --yolo --prompt hi",
		interactive: "--model gemini-2.5-flash --yolo --prompt-interactive hi", quit: "/quit",
		speaks: geminiAPI, tool: "mcp_SERVER_TOOL", shellTool: "run_shell_command", shellArgument: "command",
	}
	openCode = host{
		name: "opencode", scope: "opencode", program: "opencode-linux-ARCH/bin/opencode",
		config: ".config/opencode/opencode.json", settings: `{
  "$schema": "https://opencode.ai/config.json", "autoupdate": false, "model": "mock/mock", "mcp": {},
  "provider": {"mock": {"npm": "@ai-sdk/anthropic", "options": {"baseURL": "URL/v1", "apiKey": "none"}, "models": {"mock": {}}}}
}`,
		environment: "OPENCODE_DISABLE_MODELS_FETCH=1 OPENCODE_DISABLE_DEFAULT_PLUGINS=1 OPENCODE_DISABLE_LSP_DOWNLOAD=1",
		prompt:      "run hi", interactive: "--prompt hi", quit: "/exit",
		speaks: messagesAPI, tool: "SERVER_TOOL", shellTool: "bash", shellArgument: "command",
	}
	realHosts = []host{claude, codex, gemini, openCode}
)

// session is a host with a home, a network and a PID namespace of its own. The
// host's command and those of the npm packages are on its PATH.
type session struct {
	host
	t   *testing.T
	bed *testbed.Bed
	// here is this package's directory.
	here    string
	servers []string
	turns   <-chan turn
}

// withHost makes a test parallel, and runs its body with a session.
func withHost(t *testing.T, h host, body func(*session)) {
	t.Helper()
	testbed.RequireTool(t, "node")
	here, err := os.Getwd()
	program := filepath.Join(here, "node_modules", strings.Replace(h.program, "ARCH", strings.Replace(runtime.GOARCH, "amd64", "x64", 1), 1))
	if _, missing := os.Stat(program); missing != nil {
		testbed.Unavailable(t, "needs its packages: npm ci --prefix test/real/hosts")
	}
	t.Parallel()
	if !testbed.InOwnNamespace(t) {
		return
	}
	b := testbed.New(t)
	b.Check(err)
	b.Patience *= 3 // these are large programs
	leaveNetwork(b)
	url, turns := startModel(t, b, h.speaks)
	s := &session{host: h, t: t, bed: b, here: here, turns: turns}
	s.program = filepath.Join(b.Dir, "bin", h.name)
	b.Check(os.Mkdir(filepath.Dir(s.program), 0o700))
	b.Check(os.Symlink(program, s.program))
	b.Env = append(strings.Fields(strings.ReplaceAll(h.environment, "=URL", "="+url)),
		"PATH="+filepath.Dir(s.program)+":"+here+"/node_modules/.bin:"+os.Getenv("PATH"),
		"HOME="+b.Dir, "TMPDIR="+b.Dir, "SHELL=/bin/bash", "DIEWITH_STATE_DIR="+b.Ledger)
	s.write(h.config, strings.NewReplacer(`"URL`, `"`+url, `"HOME"`, encode(b.Dir)).Replace(h.settings))
	body(s)
}

// withEachHost is withHost in a subtest for each host.
func withEachHost(t *testing.T, body func(*session)) {
	for _, h := range realHosts {
		t.Run(h.name, func(t *testing.T) { withHost(t, h, body) })
	}
}

// write makes a file in the home directory, and the directories on the way.
func (s *session) write(name, content string) {
	s.t.Helper()
	s.bed.Check(os.MkdirAll(filepath.Join(s.bed.Dir, filepath.Dir(name)), 0o700))
	s.bed.WriteFile(name, content, 0o600)
}

func (s *session) readConfig() string {
	s.t.Helper()
	content, err := os.ReadFile(filepath.Join(s.bed.Dir, s.config))
	s.bed.Check(err)
	return string(content)
}

// run runs a command that must succeed, and returns its stdout.
func (s *session) run(args ...string) string {
	s.t.Helper()
	result := s.bed.Run(args...)
	if result.Code != 0 {
		s.t.Fatalf("%q: %+v", args, result)
	}
	return result.Stdout
}

// addServer adds a server to the user's config, with the host's own command where
// that needs no terminal. The server gets GREETING=hello, and the bed's ledger.
func (s *session) addServer(name string, command ...string) {
	s.t.Helper()
	s.servers = append(s.servers, name)
	if s.add != "" {
		add := strings.Fields(strings.NewReplacer("SERVER", name, "LEDGER", "DIEWITH_STATE_DIR="+s.bed.Ledger).Replace(s.add))
		s.run(slices.Concat([]string{s.program}, add, command)...)
		return
	}
	var settings object
	s.bed.Check(json.Unmarshal([]byte(s.readConfig()), &settings))
	settings["mcp"].(object)[name] = object{"type": "local", "command": command, "environment": object{"GREETING": "hello"}}
	s.write(s.config, encode(settings))
}

// conversation is a running host. Between two calls it is waiting for its model.
type conversation struct {
	// Process is nil for a host that runs on screen.
	*testbed.Process
	screen *testbed.Tmux
	// turn is the request that it waits on.
	turn
	session *session
	calls   int
}

// converse starts the host behind a launcher such as "diewith --", which may be
// empty, and returns when it first asks its model.
func (s *session) converse(launcher ...string) *conversation {
	s.t.Helper()
	c := &conversation{Process: s.bed.Start(s.commandLine(launcher, s.prompt)...), session: s}
	s.bed.Check(c.Stdin.Close())
	c.awaitTurn()
	return c
}

func (s *session) commandLine(launcher []string, words string) []string {
	args := slices.Concat(launcher, []string{s.program}, strings.Fields(words))
	for _, name := range s.servers {
		args = append(args, strings.Fields(strings.ReplaceAll(s.perServer, "SERVER", name))...)
	}
	return args
}

func (c *conversation) awaitTurn() {
	c.session.t.Helper()
	for deadline := time.Now().Add(c.session.bed.Patience); (c.screen != nil || !c.Exited()) && time.Now().Before(deadline); {
		select {
		case c.turn = <-c.session.turns:
			return
		case <-time.After(100 * time.Millisecond):
		}
	}
	if c.screen != nil {
		c.session.t.Fatalf("the host did not come back to its model:\n%s", c.screen.Do("capture-pane", "-p"))
	}
	c.session.t.Fatalf("the host did not come back to its model%s", c.Process)
}

// use has the host call a tool of its own, and returns the text of the result.
func (c *conversation) use(use toolUse) string {
	c.session.t.Helper()
	c.calls++
	use.id = fmt.Sprint("call_", c.calls)
	c.answer <- &use
	c.awaitTurn()
	return c.result
}

// call has the host call a server's tool. arguments may be nil.
func (c *conversation) call(server, tool string, arguments object) string {
	c.session.t.Helper()
	if arguments == nil {
		arguments = object{}
	}
	fill := strings.NewReplacer("SERVER", server, "TOOL", tool).Replace
	return c.use(toolUse{namespace: fill(c.session.namespace), name: fill(c.session.tool), arguments: arguments})
}

// shell has the host run a shell command.
func (c *conversation) shell(command string) string {
	c.session.t.Helper()
	return c.use(toolUse{name: c.session.shellTool, arguments: object{c.session.shellArgument: command}})
}

// end has the model finish, and waits for the host to exit.
func (c *conversation) end() testbed.Result {
	c.session.t.Helper()
	c.answer <- nil
	return c.Wait()
}

// killAbove kills all of the host's processes above one of its descendants, as the
// command from npm may only launch the real one.
func (c *conversation) killAbove(descendant testbed.Pinned) {
	var above []testbed.Pinned
	for process := descendant; process.PID != c.PID; {
		process = c.session.bed.Pin(process.PPID)
		above = append(above, process)
	}
	for _, process := range slices.Backward(above) {
		process.Signal(syscall.SIGKILL)
		process.AwaitGone()
	}
}
