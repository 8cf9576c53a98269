package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestRunningServerIsNamedByItsEntry(t *testing.T) {
	home, project := t.TempDir(), t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("CLAUDE_CONFIG_DIR", "")
	for path, content := range map[string]string{
		filepath.Join(project, ".mcp.json"): `{"mcpServers": {"local": {"command": "./serve"}}}`,
		filepath.Join(home, ".claude.json"): `{"mcpServers": {
			"files": {"command": "npx", "args": ["-y", "@scope/files", "${HOME}"]},
			"time": {"command": "uvx", "args": ["time"]},
			"db": {"command": "diewith", "args": ["mcp", "run", "--name", "db", "--", "node", "db.js"]},
			"work": {"command": "mail"}, "private": {"command": "mail"}, "web": {"url": "u"}}}`,
	} {
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	var names Names
	for argv, want := range map[string]string{
		"npm exec @scope/files /home/me||":           "files",
		"node|/usr/bin/npx|-y|@scope/files|/home/me": "files",
		"/usr/bin/uv|tool|uvx|time":                  "time",
		"diewith|mcp|run|--name|db|--|node|db.js":    "db",
		"/usr/bin/node|db.js":                        "db",
		"/bin/sh|./serve":                            "local",
		"node|other.js":                              "",
		"mail":                                       "",
		"":                                           "",
	} {
		if got := names.Of(strings.Split(argv, "|"), project); got != want {
			t.Errorf("%s is named %q, want %q", argv, got, want)
		}
	}
}
