package mcpconfig

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/diewith/diewith/test/testbed"
)

func TestEveryHostInOneCommand(t *testing.T) {
	h := newHome(t)
	apps := appDirectory()
	under := func(key string) string { return strings.Replace(oneServer, "mcpServers", key, 1) }
	configs := []struct{ host, file, content string }{
		{"claude-code", ".claude.json", `{"projects": {"/src": ` + oneServer + `}}`},
		{"claude-code", ".claude/.config.json", oneServer},
		{"claude-desktop", apps + "Claude/claude_desktop_config.json", oneServer},
		{"cline", ".cline/data/settings/cline_mcp_settings.json", oneServer},
		{"cline", apps + "Code/User/globalStorage/saoudrizwan.claude-dev/settings/cline_mcp_settings.json", oneServer},
		{"codex", ".codex/config.toml", "[mcp_servers.s]\ncommand = 'server'\nenv = { KEY = 'SECRET' }\n"},
		{"codex", ".codex/work.config.toml", "mcp_servers.s = { command = 'server', args = [] }"},
		{"copilot", ".copilot/mcp-config.json", oneServer},
		{"cursor", cursorFile, oneServer},
		{"devin", ".config/devin/mcp_config.json", oneServer},
		{"gemini", ".gemini/settings.json", oneServer},
		{"opencode", ".config/opencode/opencode.jsonc", `{"mcp": {"s": {"type": "local", "command": ["server", "SECRET"]}}}`},
		{"opencode", ".opencode/opencode.json", `{"mcp": {"s": {"type": "local", "command": ["server"]}}}`},
		{"vscode", apps + "Code/User/mcp.json", under("servers")},
		{"vscode", apps + "Code/User/profiles/-1a2b/mcp.json", under("servers")},
		{"vscode", ".vscode-server/data/User/mcp.json", under("servers")},
		{"windsurf", ".codeium/windsurf/mcp_config.json", oneServer},
		{"zed", ".config/zed/settings.json", under("context_servers")},
	}
	var want []listed
	for _, c := range configs {
		want = append(want, listed{c.host, h.write(c.file, c.content), "s", "wrapped", "server", testbed.Diewith()})
	}
	want = append(want, listed{"mcp", h.write(".mcp.json", oneServer), "s", "not wrapped", "server", ""})

	h.mcp("list", 0, "Cursor: "+h.path(cursorFile)+"\n  s  not wrapped  server\n", "s (in /src)")
	result := h.mcp("wrap --yes", 0, "quit Claude Desktop first",
		"restart Claude Code, Claude Desktop, Cline, Codex, Copilot CLI, Cursor, Devin Desktop, Gemini CLI, OpenCode, VS Code, Windsurf, Zed\n")
	if strings.Contains(result.Stderr, "this machine") {
		t.Errorf("a user's own file is taken for a project's: %s", result.Stderr)
	}
	if got := h.list(""); !slices.Equal(got, want) {
		t.Errorf("got %v\nwant %v", got, want)
	}
	h.expectContent(".mcp.json", oneServer)
	h.mcp("wrap --yes", 0, "nothing to wrap")
	h.mcp("unwrap --yes", 0, "unwrapped 1 server in "+h.path(cursorFile), "restart Claude Code")
	for _, c := range configs {
		h.expectContent(c.file, c.content)
	}
	h.mcp("unwrap", 0, "nothing to unwrap")
}

func TestNothingChangesWithoutConsent(t *testing.T) {
	h := newHome(t)
	path := h.write(cursorFile, oneServer)
	diff := fmt.Sprintf(`--- %s
+++ %[1]s
@@ line 1: s @@
- "command": "server"
- "args": [...]
+ "command": %q
+ "args": ["mcp", "run", "--name", "s", "--scope", "cursor", "--", "server", ...]
`, path, testbed.Diewith())
	h.mcp("wrap", 2, diff, "nothing was changed", "add --yes")
	h.mcp("wrap --dry-run", 0, diff, "dry run")
	h.mcp("wrap --yes --dry-run", 0, diff, "dry run")
	h.expectContent(cursorFile, oneServer)
}

func TestNamedFiles(t *testing.T) {
	h := newHome(t)
	h.write("app/.cursor/mcp.json", oneServer)
	h.write("-notes.txt", "[mcp_servers.s]\ncommand = 'server'")
	h.write("app/.mcp.json", oneServer)
	h.write(cursorFile, oneServer)
	const files = "app/.cursor/mcp.json app/.mcp.json ./app/.mcp.json --yes -- -notes.txt"
	h.mcp("wrap "+files, 0, "warning: app/.mcp.json is not a user-level config", "a path on this machine",
		"restart Cursor, the host that reads app/.mcp.json, Codex\n")
	h.expectStates(strings.Replace(files, "--yes", "", 1), "wrapped, wrapped, wrapped")
	h.expectContent(cursorFile, oneServer)
	if result := h.mcp("wrap --yes "+cursorFile, 0); result.Stderr != "" {
		t.Errorf("the user's own file draws a warning when named: %s", result.Stderr)
	}
}

func TestChoosingServers(t *testing.T) {
	h := newHome(t)
	h.write(cursorFile, `{"mcpServers": {"a": {"command": "a"}, "b": {"command": "b"}, "c": {"command": "c"},`+"\n"+`"odd": {"command": 1}}}`)
	h.mcp("wrap --yes --server a --server typo", 2, `no server is named "typo"`)
	h.expectStates("--server a", "not wrapped")
	h.mcp("wrap --yes --server a --server c", 0, "wrapped 2 servers")
	h.mcp("unwrap --yes --server c", 0)
	h.expectStates("", "wrapped, not wrapped, not wrapped, skipped")
	h.mcp("wrap --yes --server odd", 125, "mcp.json:2: skipped odd: its command is not a string")
	h.mcp("wrap --yes", 0, "mcp.json:2: skipped odd", "wrapped 2 servers")
}

func TestPathSurvivesAnUpgrade(t *testing.T) {
	h := newHome(t)
	h.write(cursorFile, oneServer)
	link := h.install()
	h.mcp("wrap --yes", 0)
	if got := h.list("")[0].Diewith; got != link {
		t.Errorf("wrote %s, want %s", got, link)
	}

	h.Check(os.Remove(link))
	h.mcp("list", 0, "stale", link+" is no longer there")
	wrapped := h.read(cursorFile)
	h.mcp("wrap --yes", 0)
	h.expectContent(cursorFile, strings.Replace(wrapped, link, testbed.Diewith(), 1))

	h.WriteFile("bin/diewith", "#!/bin/sh\n", 0o755)
	h.write(cursorFile, oneServer)
	h.mcp("wrap --yes", 0)
	h.expectContent(cursorFile, strings.Replace(wrapped, link, testbed.Diewith(), 1))
}

func TestPathInAPackageRunnersCacheIsNeverWritten(t *testing.T) {
	h := newHome(t)
	for dir, remedy := range map[string]string{
		".npm/_npx/1a2b/node_modules/@diewith/linux-x64/bin": "npm install -g diewith",
		".cache/pnpm/dlx/1a2b/3c/node_modules/.bin":          "npm install -g diewith",
		"tmp/bunx-1000-diewith@latest/node_modules/.bin":     "bun install -g diewith",
		".cache/uv/archive-v0/1a2b/bin":                      "uv tool install diewith",
		".cache/pipx/1a2b3c4d5e6f7a8/bin":                    "pipx install diewith",
		"tmp/go-build123/b001/exe":                           "go install",
		// These are where the same tools install for good.
		".local/share/uv/tools/diewith/bin":   "",
		".local/share/pipx/venvs/diewith/bin": "",
		"lib/node_modules/diewith/bin":        "",
	} {
		h.write(cursorFile, oneServer)
		result := h.Run(h.link(dir), "mcp", "wrap", "--yes")
		if remedy == "" {
			h.WantSilentExit(result, 0)
			continue
		}
		h.WantExit(result, 125, "temporary file", remedy)
		h.expectContent(cursorFile, oneServer)
	}
	h.write(cursorFile, oneServer)
	h.WantExit(h.Run(h.link("global/.pnpm/@diewith+linux-x64@1.0.0/bin"), "mcp", "wrap", "--yes"), 0, "again after each upgrade")
}

func TestWrappedByHand(t *testing.T) {
	h := newHome(t)
	link := h.install()
	entry := func(command, args string) string {
		return fmt.Sprintf(`{"mcpServers": {"s": {"command": %q, "args": [%s"-y", "--", "x"]}}}`, command, args)
	}
	for _, flags := range []string{
		`"--", `, ``, `"--grace", "10", "-v", "--", `, `"--name", "npx", "-v", `, `"--grace=1", "--order", "${ORDER}", `, `"--of-a-later-version", "--", `,
	} {
		for _, command := range []string{"diewith", link} {
			original := entry(command, flags+`"npx", `)
			h.write("project.json", original)
			h.mcp("list project.json", 0, "older form", "diewith mcp wrap --all project.json upgrades it")
			h.mcp("wrap --yes --all project.json", 0)
			h.expectContent("project.json", entry(command, `"mcp", "run", `+flags+`"npx", `))
			h.mcp("wrap --yes project.json", 0, "nothing to wrap")
			// Only the user's own file is given the full path.
			h.write(cursorFile, original)
			h.mcp("wrap --yes --all", 0)
			h.expectContent(cursorFile, entry(link, `"mcp", "run", `+flags+`"npx", `))
			h.mcp("unwrap --yes --all project.json", 0)
			h.expectContent("project.json", entry("npx", ""))
		}
	}
	h.write(cursorFile, entry("diewith", `"guard", `))
	h.expectStates("", "skipped")
}

// Each entry is run as a host would run it.
func TestAnyKeyGivesAWorkingEntry(t *testing.T) {
	h := newHome(t)
	type entry struct {
		Command string   `json:"command"`
		Args    []string `json:"args"`
	}
	names := map[string]string{
		"plain": "plain", "-v": "-v", "--": "--", "ps": "ps", "~": "~", "": "sh", `a "b" \ é`: `a "b" \ é`,
		"${KEY}": "__KEY_", "a\x00\n\x1b[2J": "a___[2J", strings.Repeat("é", 200): strings.Repeat("é", 127),
	}
	config := map[string]map[string]entry{"mcpServers": {}}
	for key := range names {
		config["mcpServers"][key] = entry{"sh", []string{"-c", `"$0" ps --json`, testbed.Diewith()}}
	}
	content, err := json.Marshal(config)
	h.Check(err)
	h.write(cursorFile, string(content))
	if shown := h.mcp("wrap --yes", 0).Stdout + h.mcp("list", 0).Stdout; strings.ContainsAny(shown, "\x00\x1b") {
		t.Errorf("a key reaches the terminal unescaped: %q", shown)
	}
	h.Check(json.Unmarshal([]byte(h.read(cursorFile)), &config))
	for key, want := range names {
		wrapped := config["mcpServers"][key]
		result := h.Run(append([]string{wrapped.Command}, wrapped.Args...)...)
		var runs []struct{ Name, Scope string }
		if json.Unmarshal([]byte(result.Stdout), &runs) != nil || len(runs) != 1 || runs[0].Name != want || runs[0].Scope != "cursor" {
			t.Errorf("the key %q gives %+v, want the name %q", key, result, want)
		}
	}
	h.mcp("unwrap --yes", 0)
	h.expectContent(cursorFile, string(content))
}

func TestYAMLHostsAreOnlyAdvised(t *testing.T) {
	h := newHome(t)
	files := map[string]string{
		".config/goose/config.yaml": "extensions:\n  g:\n    type: stdio\n    cmd: npx\n    args: [pkg]\n    envs: {KEY: SECRET}\n",
		".hermes/config.yaml":       "mcp_servers:\n  h:\n    command: uvx\n    env: {KEY: SECRET}\n",
	}
	for name, content := range files {
		h.write(name, content)
	}
	h.mcp("wrap --yes", 0, "Goose checks a package for malware", "hermes-agent checks a package for malware", "allowlist",
		fmt.Sprintf("    cmd: %q\n", testbed.Diewith())+`    args: ["mcp", "run", "--name", "g", "--scope", "goose", "--", "npx", "pkg"]`,
		`args: ["mcp", "run", "--name", "h", "--scope", "hermes", "--", "uvx"]`)
	for name, content := range files {
		h.expectContent(name, content)
	}
}

func TestCommandLine(t *testing.T) {
	h := newHome(t)
	h.mcp("", 2, "list, wrap, unwrap or run")
	h.mcp("dev server.py", 2, "diewith -- mcp dev server.py")
	h.mcp("run", 2, "no server was given")
	h.mcp("run -h", 0, "--grace")
	h.mcp("-h", 0, "diewith mcp unwrap")
	h.mcp("wrap file -h", 0, "--dry-run")
	h.mcp("list --yes", 2, "unknown flag")
	h.mcp("wrap", 0, "no MCP servers")
	if result := h.mcp("list --json", 0); result.Stdout != "[]\n" {
		t.Errorf("no servers are listed as %q", result.Stdout)
	}
	h.Env = append(h.Env, "HOME=")
	h.mcp("list", 125, "$HOME", "name the files")
	h.write("file", oneServer)
	h.expectStates("file", "not wrapped")
}
