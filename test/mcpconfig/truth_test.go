package mcpconfig

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/diewith/diewith/test/testbed"
)

func entry(name, line string) string {
	words, _ := json.Marshal(strings.Fields(line)[1:]) // they are strings
	return fmt.Sprintf(`%q: {"command": %q, "args": %s}`, name, strings.Fields(line)[0], words)
}

func servers(entries ...string) string {
	return `{"mcpServers": {` + strings.Join(entries, ", ") + "}}"
}

// installPlugins writes Claude Code's index, for plugins that are in directories of their names.
func (h *home) installPlugins(names ...string) {
	index := map[string]any{}
	for _, name := range names {
		index[name+"@m"] = []any{map[string]string{"scope": "user", "installPath": h.path(name)}}
	}
	content, err := json.Marshal(map[string]any{"version": 2, "plugins": index})
	h.Check(err)
	h.write(".claude/plugins/installed_plugins.json", string(content))
}

func TestProjectsAndPluginsAreListedAndLeftAlone(t *testing.T) {
	h := newHome(t)
	h.Env = append(h.Env, "HOME="+h.path("home"), "CLAUDE_CONFIG_DIR="+h.path(".claude"))
	h.installPlugins("flat", "inline", "pointing", "off")
	files := map[string]string{
		".mcp.json":                           servers(entry("project", "a")),
		".codex/config.toml":                  "mcp_servers.project.command = 'a'",
		".vscode/mcp.json":                    `{"servers": {` + entry("project", "a") + "}}",
		".zed/settings.json":                  `{"tab_size": 2}`,
		"flat/.mcp.json":                      "{" + entry("flat", "b") + `, "web": {"url": "u"}}`,
		"inline/.claude-plugin/plugin.json":   servers(entry("inline", "c")),
		"pointing/.claude-plugin/plugin.json": `{"name": "pointing", "mcpServers": ["./more.json"]}`,
		"pointing/more.json":                  servers(entry("pointed", "d")),
		"off/.mcp.json":                       servers(entry("off", "e")),
		".claude/settings.json":               `{"enabledPlugins": {"off@m": false}}`,

		"home/.codex/plugins/cache/m/p/1.0/.mcp.json":              servers(entry("codex", "f")),
		"home/.gemini/extensions/e/gemini-extension.json":          servers(entry("gemini", "g")),
		"home/.gemini/extensions/l/.gemini-extension-install.json": `{"type": "link", "source": "` + h.path("linked") + `"}`,
		"linked/gemini-extension.json":                             servers(entry("linked", "h")),
	}
	for name, content := range files {
		h.write(name, content)
	}
	var got []string
	for _, s := range h.list("") {
		got = append(got, s.Name+" "+s.State)
	}
	const want = "project not wrapped, project not wrapped, project not wrapped, flat skipped, web remote, inline skipped, " +
		"pointed skipped, codex skipped, gemini skipped, linked skipped"
	if strings.Join(got, ", ") != want {
		t.Errorf("got  %s\nwant %s", strings.Join(got, ", "), want)
	}
	h.mcp("list", 0, "only if you name it; diewith -- claude covers it", "only if you name it; diewith -- codex covers it", "only if you name it)",
		"the plugin flat@m, whose updates replace the file; diewith -- claude covers it", "the extension e,", "diewith -- gemini covers it")
	h.mcp("wrap --yes", 0, "this leaves out 9 servers")
	h.mcp("wrap --yes --server inline", 125, "skipped inline: it belongs to the plugin inline@m")
	for name, content := range files {
		h.expectContent(name, content)
	}
}

func TestBrokenFileThatNobodyNamedIsOnlyAWarning(t *testing.T) {
	h := newHome(t)
	h.write(cursorFile, oneServer)
	h.write(".mcp.json", "{SECRET")
	h.write(".claude/plugins/installed_plugins.json", "{SECRET")
	h.mcp("list", 0, "warning: "+h.path(".mcp.json")+":1:", "the servers of plugins are not known")
	h.mcp("wrap --yes", 0, "wrapped 1 server")
}

func TestContainerThatWouldStayIsOwnedUpTo(t *testing.T) {
	h := newHome(t)
	h.write(cursorFile, servers(entry("plain", "docker run -i image"), entry("sudo", "sudo docker run -i image"), entry("exec", "podman exec -i x y")))
	for _, args := range []string{"wrap --yes", "list"} {
		result := h.mcp(args, 0)
		if said := result.Stdout + result.Stderr; strings.Count(said, "its container may stay") != 2 {
			t.Errorf("%s does not own up to two of the three:\n%s", args, said)
		}
	}
}

func TestDoctorNoticesAServerThatWasAddedLater(t *testing.T) {
	h := newHome(t)
	wrapped := entry("a", testbed.Diewith()+" mcp run -- a")
	h.write(cursorFile, servers(wrapped, `"web": {"url": "u"}`))
	if result := h.Run(testbed.Diewith(), "doctor"); !strings.Contains(result.Stdout, "mcp servers    1 wrapped: a (Cursor)\n") || strings.Contains(result.Stdout, "not covered") {
		t.Errorf("%+v", result)
	}
	h.write(cursorFile, servers(wrapped, entry("b", "b"), entry("c", "/gone/diewith -- c"), entry("d", testbed.Diewith()+" -- d"), `"e": 1`))
	h.write(".mcp.json", oneServer)
	var report struct {
		Servers map[string]int `json:"mcp_servers"`
	}
	result := h.Run(testbed.Diewith(), "doctor", "--json")
	h.Check(json.Unmarshal([]byte(result.Stdout), &report))
	if got := fmt.Sprint(report.Servers); result.Code != 0 || got != "map[not_wrapped:2 outdated:1 skipped:1 stale:1 uncovered:0 unread_files:0 wrapped:1]" {
		t.Errorf("exit status %d, and %s", result.Code, got)
	}
}

func TestEntriesThatAHostMergesAreLeftAlone(t *testing.T) {
	const both, command, args, neither = "command = 'a'\nargs = ['b']", "command = 'a'", "args = ['b']", "enabled = false"
	for _, c := range [][3]string{
		{both, args, "skipped, skipped"},
		{both, command, "skipped, skipped"},
		{command, args, "skipped, skipped"},
		{command, command, "skipped, skipped"},
		{args, command, "skipped, skipped"},
		{both, both, "wrapped, wrapped"},
		{command, both, "wrapped, wrapped"},
		{both, neither, "wrapped"},
	} {
		t.Run(c[0]+" under "+c[1], func(t *testing.T) {
			h := newHome(t)
			h.write(".codex/config.toml", "[mcp_servers.s]\n"+c[0])
			h.write(".codex/work.config.toml", "[mcp_servers.s]\n"+c[1])
			h.mcp("wrap --yes", 0)
			h.expectStates("", c[2])
		})
	}
}

func TestFilesThatWereNotNamedStillCount(t *testing.T) {
	h := newHome(t)
	h.write(".codex/config.toml", "mcp_servers.s.command = 'a'\nprojects.'"+h.path("app")+"'.trust_level = 'trusted'")
	h.write("app/.codex/config.toml", "mcp_servers.s.args = ['b']")
	h.mcp("wrap --yes .codex/config.toml", 0, "skipped s: Codex merges it with the entry in "+h.path("app/.codex/config.toml"), "nothing to wrap")

	h.write(".gemini/settings.json", `{"mcpServers": {"s": {"command": "mine"}}}`)
	h.write(".gemini/extensions/e/gemini-extension.json", servers(entry("s", "a b")))
	h.mcp("wrap --yes .gemini/settings.json", 0, "skipped s: Gemini CLI merges it", "nothing to wrap")

	h.installPlugins("p")
	h.write("p/.mcp.json", servers(entry("theirs", "node ${CLAUDE_PLUGIN_ROOT}/s.js ${PORT:-1}")))
	h.write("app/.mcp.json", servers(entry("twin", "node "+h.path("p")+"/s.js 1"), entry("other", "node "+h.path("p")+"/s.js 2")))
	h.mcp("wrap --yes app/.mcp.json", 0, "skipped twin: the plugin p@m has the same command line", "wrapped 1 server")
}

func TestWrappedEntryThatNoLongerWorksIsNotCalledWrapped(t *testing.T) {
	h := newHome(t)
	const original = "[mcp_servers.s]\ncommand = 'a'\n"
	h.write(".codex/config.toml", original)
	h.mcp("wrap --yes", 0)
	h.write(".codex/work.config.toml", "mcp_servers.s.args = ['b']")
	h.expectStates("", "skipped, skipped")
	h.mcp("list", 0, "it is wrapped all the same, and diewith mcp wrap takes diewith out")
	h.mcp("unwrap --yes --server s", 0)
	h.expectContent(".codex/config.toml", original)
}
