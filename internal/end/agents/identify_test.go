package agents

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// describe gives a match as "Codex", "Codex daemon" or "Codex helper".
func describe(match Match) (words string) {
	if match.Agent != nil {
		words = match.Agent.Name
	}
	if match.Daemon {
		words += " daemon"
	}
	if match.Helper {
		words += " helper"
	}
	return words
}

func TestAgentsAreKnownHoweverTheyAreRun(t *testing.T) {
	// A bar separates the arguments.
	for line, want := range map[string]string{
		"claude|--print|hi": "Claude Code",
		"/home/a b/.local/share/claude/versions/2.1.358":            "Claude Code",
		"node|/lib/node_modules/@anthropic-ai/claude-code/cli.js":   "Claude Code",
		"/x/claude.exe|daemon|run|--origin|transient":               "Claude Code daemon",
		"claude bg-pty-host|--bg-pty-host|/tmp/x.sock":              "Claude Code daemon helper",
		"claude|--print|daemon run":                                 "Claude Code",
		"npx|-y|@openai/codex@latest":                               "Codex",
		"npm exec @openai/codex||":                                  "Codex",
		"/x/codex|app-server|--listen|unix://|--managed-daemon":     "Codex daemon",
		"/usr/bin/node|--max-old-space-size=12051|/bin/gemini|-y":   "Gemini CLI",
		"env|A=b|nice|-n|5|opencode":                                "OpenCode",
		"/bin/sh|/usr/local/bin/copilot":                            "Copilot CLI",
		"bash|-lc|exec nvim notes.txt 2>&1":                         "Neovim",
		"nvim|--embed":                                              "Neovim helper",
		"/Applications/Claude.app/Contents/MacOS/Claude":            "Claude Desktop",
		"/Applications/Cursor.app/Contents/MacOS/Cursor":            "Cursor",
		"/Applications/Windsurf.app/Contents/MacOS/Electron":        "Windsurf",
		"/A/Visual Studio Code.app/Contents/MacOS/Electron":         "VS Code",
		"/A/Contents/MacOS/Code Helper (Plugin)|--type=utility":     "VS Code helper",
		"/usr/share/code/code --type=renderer --lang=en":            "VS Code helper",
		"/usr/share/code/code /home/me/shop":                        "VS Code",
		"/proc/self/exe|--type=utility":                             " helper",
		"/h/.vscode-server/node|/h/out/server-main.js|--port=0":     "VS Code Server",
		"/h/node|/h/out/bootstrap-fork|--type=extensionHost":        "VS Code Server helper",
		"/opt/zed.app/libexec/zed-editor":                           "Zed",
		"/usr/share/code/code|/h/extensions/json/server.js|--stdio": "",
		"":                                  "",
		"vim|claude":                        "",
		"tail -f /var/log/claude":           "",
		"npm|install|-g|@openai/codex":      "",
		"npm run codex":                     "",
		"npx|@someone/codex":                "",
		"npx|@openai/codex-sdk":             "",
		"node|server.js|claude":             "",
		"sh|-c|make && claude --print done": "",
	} {
		if got := describe(Identify(strings.Split(line, "|"))); got != want {
			t.Errorf("%q is %q, want %q", line, got, want)
		}
	}
}

func TestACommandIsFollowedThroughLinksAndScripts(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, content := range map[string]string{
		"codex":  "",
		"work":   "#!/usr/bin/env bash\nset -e\ncd ~/shop && exec \"$HOME/bin/codex\" \"$@\"\n",
		"build":  "#!/bin/sh\n# claude wrote this\necho claude; make\n",
		"python": "#!/usr/bin/python3\nclaude\n",
	} {
		if err := os.WriteFile(name, []byte(content), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.Symlink(filepath.Join(".", "codex"), "cx"); err != nil {
		t.Fatal(err)
	}
	for line, want := range map[string]struct {
		agent  string
		daemon bool
	}{
		"codex":                     {"Codex", true},
		"codex|resume|--last":       {"Codex", true},
		"codex|--no-daemon":         {"Codex", false},
		"codex|-m|x|exec|hi":        {"Codex", false},
		"./cx":                      {"Codex", true},
		"./work":                    {"Codex", true},
		"bash|work|--no-daemon":     {"Codex", false},
		"sh|-c|cd shop && claude":   {"Claude Code", false},
		"./build":                   {},
		"./python":                  {},
		"./missing":                 {},
		"bash":                      {},
		"sh|-c|grep claude notes &": {},
	} {
		command := strings.Split(line, "|")
		_, flag, daemon := UsesSharedDaemon(command)
		if got := describe(OfCommand(command)); got != want.agent || daemon != want.daemon || daemon && flag != "--no-daemon" {
			t.Errorf("%q is %q, with a daemon: %v, %q; want %+v", line, got, daemon, flag, want)
		}
	}
}
