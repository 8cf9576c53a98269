package config

// Host is a program that starts MCP servers.
type Host struct {
	// Scope is what its servers get as --scope, and Name is for people.
	Scope, Name string
	// Caution is what the user should know before its file is changed.
	Caution string

	// command starts it from a shell; a desktop program has none.
	command string
	format  format
	// tables are the keys that lead to its servers, joined by slashes. A star
	// stands for any project's directory.
	tables []string
	// endings are how the paths of its files end, wherever they are.
	endings []string
	// expandsInCommand has the characters that it expands in a command, and not
	// in an argument. Wrapping makes the command an argument.
	expandsInCommand string
	spaces           spaceRule
}

// spaceRule is what a host does with spaces in an entry's command. Zero means that it is not known.
type spaceRule int

const (
	// spacesKept takes the whole string as the program's path.
	spacesKept spaceRule = iota + 1
	// spacesSplit takes the first word as the program, and the others as its arguments.
	spacesSplit
)

const (
	anyHost       = "mcp"
	claudeCode    = "claude-code"
	claudeDesktop = "claude-desktop"
	cline         = "cline"
	codex         = "codex"
	copilot       = "copilot"
	cursor        = "cursor"
	devin         = "devin"
	gemini        = "gemini"
	goose         = "goose"
	hermes        = "hermes"
	openCode      = "opencode"
	vsCode        = "vscode"
	windsurf      = "windsurf"
	zed           = "zed"
)

// hosts are in the order in which they claim a table in a file of unknown origin.
func hosts() []*Host {
	usual := []string{"mcpServers"}
	const unchecked = " checks a package for malware only if the command is npx or uvx. " +
		"Wrapping switches that check off, and changes what an allowlist of commands sees"
	return []*Host{
		{Scope: anyHost, Name: "MCP host", tables: usual},
		{
			Scope: claudeCode, Name: "Claude Code", command: "claude", spaces: spacesKept,
			tables: []string{"mcpServers", "projects/*/mcpServers"}, endings: []string{".claude.json"},
		},
		{
			Scope: claudeDesktop, Name: "Claude Desktop", tables: usual, endings: []string{"claude_desktop_config.json"},
			Caution: "quit Claude Desktop first, or it may write its old settings back",
		},
		{Scope: cline, Name: "Cline", tables: usual, endings: []string{"cline_mcp_settings.json"}},
		{Scope: copilot, Name: "Copilot CLI", command: "copilot", tables: usual, endings: []string{".copilot/mcp-config.json"}},
		{Scope: cursor, Name: "Cursor", spaces: spacesSplit, tables: usual, endings: []string{".cursor/mcp.json"}},
		{Scope: devin, Name: "Devin Desktop", tables: usual, endings: []string{"devin/mcp_config.json"}},
		{
			Scope: gemini, Name: "Gemini CLI", command: "gemini", spaces: spacesKept, tables: usual, endings: []string{".gemini/settings.json"},
		},
		{Scope: windsurf, Name: "Windsurf", tables: usual, endings: []string{"windsurf/mcp_config.json"}},
		{Scope: openCode, Name: "OpenCode", command: "opencode", spaces: spacesKept, tables: []string{"mcp", "mcp/servers"}},
		{
			Scope: vsCode, Name: "VS Code", tables: []string{"servers", "mcp/servers", "settings/mcp/servers"},
			endings: []string{".vscode/settings.json", "User/settings.json"},
		},
		{Scope: zed, Name: "Zed", tables: []string{"context_servers"}, expandsInCommand: "~$"},
		{
			Scope: codex, Name: "Codex", command: "codex", spaces: spacesKept,
			format: formatTOML, tables: []string{"mcp_servers"}, endings: []string{codexProjectFile},
		},
		{Scope: goose, Name: "Goose", command: "goose", format: formatYAML, tables: []string{"extensions"}, Caution: "Goose" + unchecked},
		{
			Scope: hermes, Name: "hermes-agent", command: "hermes", format: formatYAML, tables: []string{"mcp_servers"}, expandsInCommand: "~",
			Caution: "hermes-agent" + unchecked,
		},
	}
}

func hostOf(scope string) *Host {
	for _, host := range hosts() {
		if host.Scope == scope {
			return host
		}
	}
	return nil
}

// Known is false for the host of a file that several hosts could be reading.
func (h *Host) Known() bool { return h.Scope != anyHost }
