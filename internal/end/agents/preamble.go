package agents

import "strings"

// WithoutPreamble returns the command that an agent has wrapped in a shell script of its
// own. Any other script is returned as it is.
func WithoutPreamble(script string) string {
	// Claude Code: source SNAPSHOT && ... && eval 'COMMAND' < /dev/null && pwd -P >| FILE
	if command, found := between(script, "&& eval ", " && pwd -P"); found {
		command = strings.TrimSuffix(strings.TrimSuffix(command, " < /dev/null"), ` \< /dev/null`)
		if len(command) > 1 && (command[0] == '\'' || command[0] == '"') {
			command = strings.NewReplacer(`'"'"'`, "'", `'\''`, "'").Replace(command[1 : len(command)-1])
		}
		return command
	}
	// Gemini CLI: shopt ...; ( trap ... EXIT, the command and ) on lines of their own.
	if command, found := between(script, `"$_bgpids_file"' EXIT`+"\n", "\n)\n__code="); found {
		return command
	}
	return strings.TrimSpace(script)
}

// between returns the text from the first start to the last end.
func between(s, start, end string) (_ string, found bool) {
	_, rest, found := strings.Cut(s, start)
	at := strings.LastIndex(rest, end)
	return rest[:max(at, 0)], found && at >= 0
}
