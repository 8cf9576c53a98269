package config

import (
	"slices"
	"strings"
	"testing"
)

func TestUserConfigs(t *testing.T) {
	for _, c := range []struct{ system, variable, value, scope, want string }{
		{"linux", "", "", claudeDesktop, "/h/.config/Claude/claude_desktop_config.json"},
		{"darwin", "", "", claudeDesktop, "/h/Library/Application Support/Claude/claude_desktop_config.json"},
		{"darwin", "XDG_CONFIG_HOME", "/x", vsCode, "/h/Library/Application Support/Code/User/mcp.json"},
		{"darwin", "XDG_CONFIG_HOME", "/x", zed, "/h/.config/zed/settings.json"},
		{"darwin", "XDG_CONFIG_HOME", "/x", openCode, "/x/opencode/opencode.jsonc"},
		{"linux", "XDG_CONFIG_HOME", "/x", zed, "/x/zed/settings.json"},
		{"linux", "XDG_CONFIG_HOME", "relative", zed, "/h/.config/zed/settings.json"},
		{"linux", "CLAUDE_CONFIG_DIR", "/x", claudeCode, "/x/.claude.json"},
		{"linux", "CLINE_DIR", "/x", cline, "/x/data/settings/cline_mcp_settings.json"},
		{"linux", "CODEX_HOME", "/x", codex, "/x/config.toml"},
		{"linux", "CODEX_HOME", "", codex, "/h/.codex/config.toml"},
		{"linux", "COPILOT_HOME", "/x", copilot, "/x/mcp-config.json"},
		{"linux", "GEMINI_CLI_HOME", "/x", gemini, "/x/.gemini/settings.json"},
		{"linux", "CLAUDE_CONFIG_DIR", "/x", claudeCode, "/x/.config.json"},
		{"linux", "GOOSE_PATH_ROOT", "/x", goose, "/x/config/config.yaml"},
		{"linux", "OPENCODE_CONFIG_DIR", "/x", openCode, "/x/opencode.json"},
		{"linux", "HERMES_HOME", "/x", hermes, "/x/config.yaml"},
		{"linux", "OPENCODE_CONFIG", "/x/mine.json", openCode, "/x/mine.json"},
	} {
		t.Run(strings.Join([]string{c.system, c.scope, c.variable}, " "), func(t *testing.T) {
			t.Setenv("XDG_CONFIG_HOME", "")
			if c.variable != "" {
				t.Setenv(c.variable, c.value)
			}
			if !slices.ContainsFunc(userConfigs("/h", c.system), func(l Location) bool { return l.Path == c.want && l.host.Scope == c.scope }) {
				t.Errorf("%s is not looked for", c.want)
			}
		})
	}
}
