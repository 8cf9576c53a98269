package hosts

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/diewith/diewith/test/testbed"
)

// Each of these tests shows that wrap leaves a server working, and then that wrapping
// it by hand would not have.

func (s *session) wantSkipped(reason string) {
	s.t.Helper()
	before := s.readConfig()
	if result := s.bed.Run(testbed.Diewith(), "mcp", "wrap", "--yes"); result.Code != 0 || !strings.Contains(result.Stderr, reason) || s.readConfig() != before {
		s.t.Errorf("wrap does not skip it because %s: %+v", reason, result)
	}
}

func (s *session) wantSaid(want string, args ...string) {
	s.t.Helper()
	if said := s.run(args...); !strings.Contains(said, want) {
		s.t.Errorf("%q does not say %q:\n%s", args, want, said)
	}
}

func inMCPRun(command ...string) []string {
	return append([]string{testbed.Diewith(), "mcp", "run", "--"}, command...)
}

func TestClaudeCodeStartsOneOfAPluginsServerAndItsTwin(t *testing.T) {
	withHost(t, claude, func(s *session) {
		server := []string{"sh", "-c", "echo started >>starts"}
		s.write("market/.claude-plugin/marketplace.json", `{"name": "m", "owner": {"name": "x"}, "plugins": [{"name": "p", "source": "./p"}]}`)
		s.write("market/p/.claude-plugin/plugin.json", `{"name": "p"}`)
		s.write("market/p/.mcp.json", encode(object{"theirs": object{"command": server[0], "args": server[1:]}}))
		s.run(s.program, "plugin", "marketplace", "add", "./market")
		s.run(s.program, "plugin", "install", "p@m")
		s.addServer("mine", server...)
		s.wantSaid("it belongs to the plugin p@m", testbed.Diewith(), "mcp", "list", "--server", "theirs")
		s.wantSkipped("the plugin p@m has the same command line")
		if started := s.run(s.program, "mcp", "list"); !strings.Contains(started, "mine:") || strings.Contains(started, "theirs") {
			t.Errorf("Claude Code does not start just the user's:\n%s", started)
		}

		s.run(s.program, "mcp", "remove", "mine")
		s.addServer("mine", inMCPRun(server...)...)
		s.wantSaid("plugin:p:theirs", s.program, "mcp", "list")
		s.wantSaid("it is wrapped all the same", testbed.Diewith(), "mcp", "list")
	})
}

func TestCodexRunsAServerWhoseArgsAProfileSets(t *testing.T) {
	withHost(t, codex, func(s *session) {
		s.addServer("layered", s.leakyServer("base")...)
		s.write(".codex/work.config.toml", "mcp_servers.layered.args = "+encode(s.leakyServer("profile")[1:]))
		s.wantSkipped("Codex merges it with the entry in")
		s.prompt += " --profile work"
		// The host is wrapped instead, as the reason advises.
		host := s.converse(testbed.Diewith(), "--")
		_, helper := host.identify("layered", "profile")
		host.end()
		helper.AwaitGone()

		s.addServer("layered", inMCPRun(s.leakyServer("base")...)...)
		var merged struct {
			Transport struct {
				Command string
				Args    []string
			}
		}
		s.bed.Check(json.Unmarshal([]byte(s.run(s.program, "--profile", "work", "mcp", "get", "--json", "layered")), &merged))
		if merged.Transport.Command != testbed.Diewith() || slices.Contains(merged.Transport.Args, "node") {
			t.Errorf("Codex does not give diewith the profile's arguments: %+v", merged)
		}
	})
}

func TestOpenCodeRunsAServerWhoseCommandIsOpenCode(t *testing.T) {
	withHost(t, openCode, func(s *session) {
		// OpenCode is built on Bun, and will act as Bun for a server.
		s.write("server.js", `require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
			const { id, params } = JSON.parse(line);
			const result = { protocolVersion: params?.protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "s", version: "1" }, tools: [] };
			if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, result }));
		})`)
		server := []string{"opencode", "./server.js"}
		s.addServer("itself", server...)
		s.wantSkipped("OpenCode sets BUN_BE_BUN=1 only if")

		// With the variable that the reason advises, it can be wrapped.
		s.write(s.config, strings.Replace(s.readConfig(), "GREETING\":\"hello", "BUN_BE_BUN\":\"1", 1))
		s.wantSaid("wrapped 1 server", testbed.Diewith(), "mcp", "wrap", "--yes")
		s.addServer("plain", server...)
		s.addServer("byhand", inMCPRun(server...)...)
		listed := s.run(s.program, "mcp", "list")
		for _, want := range []string{"✓ itself", "✓ plain", "✗ byhand"} {
			if !strings.Contains(listed, want) {
				t.Errorf("OpenCode does not say %q:\n%s", want, listed)
			}
		}
	})
}
