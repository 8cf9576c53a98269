package agents

import (
	"io"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// Match says what a command line is. The zero value is no agent.
type Match struct {
	// Agent is nil if the command line does not name one.
	Agent *Agent
	// Daemon is set for a process that the agent detaches, and that its sessions share.
	Daemon bool
	// Helper is set for a process that is only a part of its parent, such as an editor's
	// renderer. Agent may then be nil, as some helpers do not name their program.
	Helper bool

	// args are those that follow the agent's own name.
	args []string
}

// Identify says whether a process with these arguments is an agent or an editor, also
// where node, npx, env or a shell runs it. It makes no system call.
func Identify(args []string) Match {
	for words := withoutTitle(args); len(words) > 0; words = launched(words) {
		program, rest := words[0], words[1:]
		isPart := IsChromiumHelper(words)
		if program == "/proc/self/exe" {
			return Match{Helper: isPart} // Chromium starts its helpers so
		}
		if agent := lookUp(program); agent != nil {
			if agent.electron && !isPart && slices.ContainsFunc(rest, isExtensionScript) {
				return Match{}
			}
			return Match{Agent: agent, Daemon: hasAny(rest, agent.daemons), Helper: isPart || hasAny(rest, agent.helpers), args: rest}
		}
	}
	return Match{}
}

// withoutTitle splits the first argument where a process has made it a title, such as
// "npm exec codex" or "/usr/share/code/code --type=gpu".
func withoutTitle(args []string) []string {
	if len(args) == 0 || !strings.Contains(args[0], " ") {
		return args
	}
	title := args[0]
	if first, _, _ := strings.Cut(title, " "); !strings.Contains(first, "/") {
		return append(strings.Fields(title), args[1:]...)
	}
	// A path may have spaces of its own.
	end := len(title)
	for _, next := range []string{" --", " /"} {
		if i := strings.Index(title, next); i >= 0 {
			end = min(end, i)
		}
	}
	return slices.Concat([]string{title[:end]}, strings.Fields(title[end:]), args[1:])
}

// lookUp takes an executable, a script or an npm package.
func lookUp(program string) *Agent {
	name, _, _ := strings.Cut(path.Base(program), " Helper")
	name = strings.TrimSuffix(name, ".exe")
	for i := range table {
		agent := &table[i]
		if slices.Contains(agent.programs, name) && !strings.HasPrefix(program, "@") || agent.isPackage(program) || agent.isScript(program) ||
			slices.ContainsFunc(agent.paths, func(piece string) bool { return strings.Contains(program, piece) }) {
			return agent
		}
	}
	return nil
}

// isPackage takes a word such as "@openai/codex@latest".
func (a *Agent) isPackage(word string) bool {
	version, found := strings.CutPrefix(word, a.npmPackage)
	return found && a.npmPackage != "" && (version == "" || version[0] == '@')
}

// isScript reports whether a file is a script of the agent's own npm package.
func (a *Agent) isScript(file string) bool {
	if !strings.HasSuffix(file, ".js") || a.npmPackage == "" {
		return false
	}
	_, inside, found := strings.Cut(file, "node_modules/"+a.npmPackage+"/")
	return found && !strings.Contains(inside, "node_modules/")
}

func isExtensionScript(arg string) bool {
	return strings.HasSuffix(arg, "js") && (strings.Contains(arg, "/extensions/") || strings.Contains(arg, "/node_modules/"))
}

// hasAny reports whether the arguments hold one of the phrases, as whole words.
func hasAny(args, phrases []string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool {
		words := strings.Fields(phrase)
		at := slices.Index(args, words[0])
		return at >= 0 && slices.Equal(args[at:min(at+len(words), len(args))], words)
	})
}

// IsShell takes a program's path or name. A login shell's begins with a dash.
func IsShell(program string) bool {
	switch strings.TrimPrefix(path.Base(program), "-") {
	case "sh", "bash", "dash", "ash", "zsh", "ksh", "mksh", "fish", "csh", "tcsh", "nu":
		return true
	}
	return false
}

// launched returns the command that a launcher such as node, npx or env runs, or nil.
func launched(words []string) []string {
	rest := words[1:]
	switch name := path.Base(words[0]); name {
	case "npm", "pnpm", "yarn", "bun", "mise":
		if len(rest) > 0 && slices.Contains([]string{"exec", "x", "dlx"}, rest[0]) {
			rest = rest[1:]
		} else if name != "bun" {
			return nil
		}
	case "node", "nodejs", "npx", "bunx", "pnpx", "env", "exec", "command", "nice", "nohup", "time", "timeout", "caffeinate":
	default:
		if !IsShell(name) {
			return nil
		}
		if script, found := ShellScript(words); found {
			// With more than one command, the shell is more than a launcher.
			if commands := commandsIn(script); len(commands) == 1 {
				return commands[0]
			}
			return nil
		}
	}
	return withoutOptions(rest)
}

// withoutOptions drops what comes before a command's name: flags, numbers and NAME=VALUE.
func withoutOptions(words []string) []string {
	for i, word := range words {
		if word != "" && !strings.ContainsAny(word[:1], "-0123456789") && !strings.Contains(word, "=") {
			return words[i:]
		}
	}
	return nil
}

// ShellScript returns the script of a command line such as `bash -lc SCRIPT`.
func ShellScript(args []string) (script string, found bool) {
	if len(args) == 0 || !IsShell(args[0]) {
		return "", false
	}
	return ScriptAmong(args[1:])
}

// ScriptAmong returns the script among the arguments of a program that is known to be a shell.
func ScriptAmong(args []string) (script string, found bool) {
	hasScript := false
	for _, arg := range args {
		if !strings.HasPrefix(arg, "-") {
			return arg, hasScript
		}
		hasScript = hasScript || !strings.HasPrefix(arg, "--") && strings.Contains(arg, "c")
	}
	return "", false
}

// commandsIn splits a shell script into commands, roughly: it drops quotes unread.
func commandsIn(script string) (commands [][]string) {
	script = strings.NewReplacer("\\\n", " ", `"`, "", "'", "", ">&", ">").Replace(script)
	for line := range strings.Lines(script) {
		if strings.HasPrefix(strings.TrimSpace(line), "#") {
			continue
		}
		for command := range strings.FieldsFuncSeq(line, func(r rune) bool { return strings.ContainsRune(";&|()", r) }) {
			if words := withoutOptions(strings.Fields(command)); len(words) > 0 {
				commands = append(commands, words)
			}
		}
	}
	return commands
}

// OfCommand is Identify for a run's command. It also follows a link to an agent, and
// looks into a shell script for a line that starts one.
func OfCommand(command []string) Match {
	if match := Identify(command); match.Agent != nil || len(command) == 0 {
		return match
	}
	script, inline := ShellScript(command)
	if !inline {
		if IsShell(command[0]) {
			command = withoutOptions(command[1:])
		}
		if len(command) == 0 {
			return Match{}
		}
		file := resolve(command[0])
		if match := Identify(slices.Concat([]string{file}, command[1:])); match.Agent != nil {
			return match
		}
		script = readShellScript(file)
	}
	for _, words := range commandsIn(script) {
		if slices.Contains(words, "$@") {
			words = append(words, command[1:]...)
		}
		if match := Identify(words); match.Agent != nil {
			return match
		}
	}
	return Match{}
}

// resolve returns the file that a command's name leads to, as far as that can be found.
func resolve(name string) string {
	if file, _ := exec.LookPath(name); file != "" {
		name = file
	}
	if file, err := filepath.EvalSymlinks(name); err == nil {
		return file
	}
	return name
}

// readShellScript returns "" for any file but a short shell script.
func readShellScript(name string) string {
	const longest = 16 << 10
	if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() || info.Size() > longest {
		return ""
	}
	file, err := os.Open(name)
	if err != nil {
		return ""
	}
	defer file.Close()
	content, _ := io.ReadAll(io.LimitReader(file, longest)) // a part will do
	first, _, _ := strings.Cut(string(content), "\n")
	if interpreter, found := strings.CutPrefix(first, "#!"); found && !slices.ContainsFunc(strings.Fields(interpreter), IsShell) {
		return ""
	}
	return string(content)
}

// UsesSharedDaemon reports whether a command is an agent that hands its jobs and servers
// to a daemon which all its terminals share, and gives the agent's flag that prevents that.
func UsesSharedDaemon(command []string) (agent, flag string, uses bool) {
	match := OfCommand(command)
	if match.Agent == nil || match.Agent.noDaemonFlag == "" {
		return "", "", false
	}
	if slices.Contains(match.args, match.Agent.noDaemonFlag) || hasAny(match.args, match.Agent.ownSubcommands) {
		return "", "", false
	}
	return match.Agent.Name, match.Agent.noDaemonFlag, true
}

// IsChromiumHelper recognises the processes that Chromium and Electron start for themselves.
func IsChromiumHelper(args []string) bool {
	return slices.ContainsFunc(withoutTitle(args), func(arg string) bool { return strings.HasPrefix(arg, "--type=") })
}
