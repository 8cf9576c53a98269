package mcpconfig

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/diewith/diewith/test/testbed"
)

const claudeFile = ".claude.json"

func TestAPolicyThatMatchesACommandKeepsMatchingIt(t *testing.T) {
	const (
		claudeServers = `{"mcpServers": {"ruled": {"command": "npx", "args": ["-y", "ruled"]}, "free": {"command": "npx", "args": ["free"]}}}`
		codexServers  = "[mcp_servers.ruled]\ncommand = 'npx'\nargs = ['-y', 'ruled']\n[mcp_servers.free]\ncommand = 'npx'\n"
		claudeRule    = `[{"serverCommand": ["npx", "-y", "ruled"]}]`
	)
	codexRule := func(command string) string {
		return fmt.Sprintf(`{"signed_payload": {"bundle": {"requirements_toml": {"enterprise_managed": [{"contents": %q}]}}}}`, "[mcp_servers.ruled.identity]\ncommand = "+command)
	}
	const codexCache = ".codex/cloud-config-bundle-cache.json"
	for name, c := range map[string]struct{ config, servers, policyFile, policy string }{
		"denied":                  {claudeFile, claudeServers, ".claude/settings.json", `{"deniedMcpServers": ` + claudeRule + `}`},
		"allowed":                 {claudeFile, claudeServers, ".claude/settings.json", `{"allowedMcpServers": ` + claudeRule + `}`},
		"denied, with a BOM":      {claudeFile, claudeServers, ".claude/settings.json", "\ufeff{\r\n// ours\r\n\"deniedMcpServers\": " + claudeRule + "}\r\n"},
		"denied by the project":   {claudeFile, claudeServers, ".claude/settings.local.json", `{"deniedMcpServers": ` + claudeRule + `}`},
		"Codex's program":         {".codex/config.toml", codexServers, codexCache, codexRule(`"npx"`)},
		"Codex's whole arguments": {".codex/config.toml", codexServers, codexCache, codexRule(`{executable = "npx", args = [{match = "exact", value = "-y"}, {match = "prefix", value = "rul"}]}`)},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHome(t)
			h.write(c.config, c.servers)
			h.mcp("wrap --yes", 0, "wrapped 2 servers")

			// The rule comes after the wrapping.
			h.write(c.policyFile, c.policy)
			h.mcp("list", 0, "does not with diewith in front")
			if report := h.Run(testbed.Diewith(), "doctor").Stdout; !strings.Contains(report, "does not with diewith in front") {
				t.Errorf("doctor does not report it:\n%s", report)
			}
			h.mcp("wrap --yes", 0, "unwrapped 1 server")
			h.expectStates("", "skipped, wrapped")

			h.mcp("unwrap --yes", 0)
			h.expectContent(c.config, c.servers)
			h.mcp("wrap --yes", 0, "skipped ruled", "wrapped 1 server")
			h.expectStates("", "skipped, wrapped")
		})
	}
}

func TestAPolicyThatCannotBeReadStopsTheWrapping(t *testing.T) {
	h := newHome(t)
	h.write(claudeFile, oneServer)
	h.write(".claude/settings.json", `{"deniedMcpServers": [`)
	h.mcp("wrap --yes", 0, "settings.json cannot be read")
	h.expectContent(claudeFile, oneServer)
}

func TestAConfigThatTravelsIsWrappedOnlyByName(t *testing.T) {
	git := func(h *home, args string) {
		h.WantExit(h.Run(append([]string{testbed.RequireTool(h.t, "git")}, strings.Fields(args)...)...), 0)
	}
	vsCodeUser := appDirectory() + "Code/User/"
	for name, c := range map[string]struct {
		file, content, why string
		arrange            func(h *home)
	}{
		"a link into dotfiles": {cursorFile, oneServer, "git may take", func(h *home) {
			git(h, "init -q dotfiles")
			h.Check(os.Rename(h.path(cursorFile), h.path("dotfiles/mcp.json")))
			h.Check(os.Symlink("../dotfiles/mcp.json", h.path(cursorFile)))
			git(h, "-C dotfiles add mcp.json")
		}},
		"a bare repository": {cursorFile, oneServer, "git may take", func(h *home) {
			git(h, "init -q --bare .cfg")
			git(h, "--git-dir .cfg --work-tree . add "+cursorFile)
		}},
		"Settings Sync": {vsCodeUser + "mcp.json", strings.Replace(oneServer, "mcpServers", "servers", 1), "Settings Sync", func(h *home) {
			h.write(vsCodeUser+"sync/mcp/lastSyncmcp.json", "{}")
		}},
		"Gemini's sandbox":             {".gemini/settings.json", `{"tools": {"sandbox": "docker"}, ` + oneServer[1:], "sandbox", func(*home) {}},
		"Gemini's sandbox by variable": {".gemini/settings.json", oneServer, "sandbox", func(h *home) { h.write(".gemini/.env", "export GEMINI_SANDBOX=true\n") }},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHome(t)
			h.write(c.file, c.content)
			c.arrange(h)
			h.mcp("wrap --yes", 0, c.why, "to wrap it anyway")
			h.expectContent(c.file, c.content)
			h.WantExit(h.Run(testbed.Diewith(), "mcp", "wrap", "--yes", h.path(c.file)), 0, c.why)
			h.expectStates("", "wrapped")
			h.mcp("unwrap --yes", 0)
			h.expectContent(c.file, c.content)
		})
	}
	t.Run("not a file that git ignores", func(t *testing.T) {
		h := newHome(t)
		h.write(cursorFile, oneServer)
		git(h, "init -q .")
		h.mcp("wrap --yes", 0, "wrapped 1 server")
	})
}

func TestUnwrapLeavesAWrapperThatWasWrittenByHand(t *testing.T) {
	h := newHome(t)
	h.install()
	const own = `{"mcpServers": {"s": {"command": "diewith", "args": ["--max-memory", "1G", "--", "npx", "x"]}}}`
	h.write(cursorFile, own)
	h.mcp("wrap --yes", 0, "wrapped by hand")
	h.mcp("unwrap --yes", 0, "wrapped by hand")
	h.expectContent(cursorFile, own)
	h.mcp("unwrap --yes --all", 0)
	h.expectContent(cursorFile, `{"mcpServers": {"s": {"command": "npx", "args": ["x"]}}}`)
}

func TestOrdinaryFormsOfACommandAreWrappedAndRestored(t *testing.T) {
	for name, c := range map[string]struct{ file, content, wrapped string }{
		"in one string":               {cursorFile, `{"mcpServers": {"s": {"command": "npx -y some-server"}}}`, `"--", "npx", "-y", "some-server"]`},
		"in one string, with args":    {cursorFile, `{"mcpServers": {"s": {"command": "npx -y some-server", "args": []}}}`, `"--", "npx", "-y", "some-server"]`},
		"a relative path with spaces": {".codex/config.toml", "[mcp_servers.s]\ncommand = \"./My Tools/server\"\ncwd = \"/opt\"\n", `"--", "./My Tools/server"]`},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHome(t)
			h.write(c.file, c.content)
			h.mcp("wrap --yes", 0, "wrapped 1 server")
			if got := h.read(c.file); !strings.Contains(got, c.wrapped) {
				t.Errorf("wrapped, it is %s", got)
			}
			h.mcp("unwrap --yes", 0)
			h.expectContent(c.file, c.content)
		})
	}
}

func TestAServerIsCalledWrappedOnlyIfItsContainerIsCovered(t *testing.T) {
	for line, want := range map[string]string{
		"docker run -i image": "wrapped", "nerdctl run -i image": "wrapped", "finch run -i image": "wrapped", "podman --trace run -i image": "wrapped",
		"container run -i image": "wrapped", "docker start -ai name": "uncovered", "docker compose run x": "uncovered", "sudo docker run -i image": "uncovered",
	} {
		t.Run(line, func(t *testing.T) {
			h := newHome(t)
			program, args, _ := strings.Cut(line, " ")
			h.write(cursorFile, fmt.Sprintf(`{"mcpServers": {"s": {"command": %q, "args": ["%s"]}}}`, program, strings.ReplaceAll(args, " ", `", "`)))
			h.mcp("wrap --yes", 0)
			h.expectStates("", want)
		})
	}
}

func TestListSaysWhichServersMaySleep(t *testing.T) {
	testbed.KernelLimit(t, "it does not show what a process holds", testbed.OpenBSD, testbed.Sandbox)
	h := newHome(t)
	h.write(cursorFile, `{"mcpServers": {"a": {"command": "a"}, "b": {"command": "b"}, "c": {"command": "c"}, "d": {"command": "docker", "args": ["run", "d"]}}}`)
	h.mcp("wrap --yes", 0)
	h.mcp("wrap --yes --server a --sleep 5m", 0)
	h.mcp("wrap --yes --server b --sleep 1m --stateless", 0)
	h.mcp("list", 0, "a (may sleep after 5m, until it is first called)", "b (may sleep after 1m)", "c (stays awake, as it has no --sleep)", "docker (cannot sleep)")
}
