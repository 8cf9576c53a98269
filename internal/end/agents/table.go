// Package agents recognises coding agents and editors, and what they have started.
// A name found here may label a process, or be a reason to keep it. It is never a
// reason to send a signal.
package agents

import "strings"

// Agent is a coding agent or an editor.
type Agent struct {
	// Name is what its makers call it.
	Name string

	// programs are the names of its executables, without an ending such as ".exe".
	// paths are pieces of the path of an executable or script whose name says nothing.
	programs, paths []string
	// npmPackage is the package that installs it, if there is one.
	npmPackage string
	// electron says that its executable also serves as Node for its extensions.
	electron bool
	// daemons are arguments that mark a process which it detaches, and which all its
	// sessions share. helpers mark a process that is only a part of another.
	daemons, helpers []string

	// markers are variables that it gives to its shell commands, pidVariable holds its
	// PID, and sessionVariable the ID of its session.
	markers                      []string
	pidVariable, sessionVariable string
	// isHook recognises the environment that it gives to a hook. It may be nil.
	isHook func(environment) bool
	// backgroundSession is Origin.Background for an agent that has such sessions.
	backgroundSession func(environment) (pid int, found bool)

	// noDaemonFlag is set if its daemon runs all of its jobs and servers, unless it
	// is given that flag or one of ownSubcommands.
	noDaemonFlag   string
	ownSubcommands []string
}

// table has every agent. The first four and Neovim were seen running; the names of
// the others come from their packages and from published process lists.
var table = []Agent{
	{
		Name: "Claude Code", programs: []string{"claude"}, paths: []string{"/claude/versions/"}, npmPackage: "@anthropic-ai/claude-code",
		daemons: []string{"daemon run", "--bg-pty-host"}, helpers: []string{"--bg-pty-host"},
		markers: []string{"CLAUDECODE", "CLAUDE_PID"}, pidVariable: "CLAUDE_PID", sessionVariable: "CLAUDE_CODE_SESSION_ID",
		isHook: isClaudeHook, backgroundSession: claudeBackgroundSession,
	},
	{
		Name: "Codex", programs: []string{"codex"}, npmPackage: "@openai/codex",
		daemons:      []string{"--managed-daemon", "app-server daemon pid-update-loop"},
		markers:      []string{"CODEX_THREAD_ID", "CODEX_SANDBOX"},
		noDaemonFlag: "--no-daemon",
		ownSubcommands: []string{
			"exec", "e", "review", "login", "logout", "mcp", "mcp-server", "plugin", "app-server", "exec-server", "completion",
			"update", "doctor", "sandbox", "debug", "features", "help", "--help", "-h", "--version", "-V",
		},
	},
	{
		Name: "Gemini CLI", programs: []string{"gemini"}, npmPackage: "@google/gemini-cli",
		markers: []string{"GEMINI_CLI"}, sessionVariable: "GEMINI_SESSION_ID", isHook: isGeminiHook,
	},
	{
		Name: "OpenCode", programs: []string{"opencode", ".opencode"}, npmPackage: "opencode-ai",
		markers: []string{"OPENCODE"}, pidVariable: "OPENCODE_PID",
	},
	{Name: "Neovim", programs: []string{"nvim"}, helpers: []string{"--embed"}},
	{Name: "Copilot CLI", programs: []string{"copilot"}, npmPackage: "@github/copilot", markers: []string{"COPILOT_CLI"}},
	{Name: "Claude Desktop", programs: []string{"Claude", "claude-desktop"}, electron: true},
	{
		Name: "Cursor", programs: []string{"cursor", "Cursor", "cursor-agent"}, electron: true,
		paths: []string{"/cursor-agent/versions/"}, markers: []string{"CURSOR_AGENT"},
	},
	{Name: "Windsurf", programs: []string{"windsurf", "Windsurf"}, paths: []string{"/Windsurf.app/Contents/MacOS/"}, electron: true},
	{
		Name: "VS Code", programs: []string{"code", "Code", "code-insiders", "Code - Insiders", "code-oss", "codium", "VSCodium"},
		paths: []string{"/Visual Studio Code.app/Contents/MacOS/"}, electron: true,
	},
	// Cursor's and Windsurf's remote servers are built from this one.
	{Name: "VS Code Server", paths: []string{"/out/server-main.js", "/out/bootstrap-fork"}},
	{Name: "Zed", programs: []string{"zed-editor"}, paths: []string{"/Zed.app/Contents/MacOS/zed"}},
}

// isGeminiHook relies on GEMINI_CLI being given to jobs and servers, but not to hooks.
func isGeminiHook(env environment) bool {
	return env.value("GEMINI_PROJECT_DIR") != "" && env.value("GEMINI_CLI") == ""
}

// environment is a list of NAME=VALUE.
type environment []string

func (env environment) value(name string) string {
	for _, entry := range env {
		if rest, found := strings.CutPrefix(entry, name); found && strings.HasPrefix(rest, "=") {
			return rest[1:]
		}
	}
	return ""
}
