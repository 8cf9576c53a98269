package overview

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/diewith/diewith/internal/end/agents"
	"github.com/diewith/diewith/internal/format/text"
	"github.com/diewith/diewith/internal/sys/proc"
)

// namesake is the process that a part is named after. Agents start each command through
// a shell or two, which then only wait for it.
func namesake(part *Part) proc.Info {
	named := part.Own[0]
	if part.Kind == Run || !agents.IsShell(named.Name) {
		return named
	}
	children := map[int][]proc.Info{}
	for _, process := range part.Own[1:] {
		children[process.PPID] = append(children[process.PPID], process)
	}
	for agents.IsShell(named.Name) && len(children[named.PID]) == 1 {
		named = children[named.PID][0]
	}
	return named
}

// argumentsOf reads a live process's arguments. There are none if they are hidden.
func argumentsOf(process proc.Identity) []string {
	args, _ := proc.Args(process.PID)
	if process.Gone() {
		return nil // they may be a stranger's
	}
	return args
}

// CommandLine reads a live process's command line, and hides its secrets. It is "" if
// the system hides all of it.
func CommandLine(process proc.Identity) string { return commandLine(argumentsOf(process)) }

func commandLine(args []string) string {
	if isTitle(args) {
		return text.HideSecrets(strings.TrimRight(args[0], " "))
	}
	return text.ShellLine(text.HideSecretArgs(args))
}

// isTitle is true of a process that has set its title, which leaves one argument and padding.
func isTitle(args []string) bool {
	return len(args) > 0 && !slices.ContainsFunc(args[1:], func(arg string) bool { return arg != "" })
}

// Brief is CommandLine as a person would say it: without the program's directory, or
// the shell and preamble that an agent puts around a command.
func Brief(process proc.Identity) string { return brief(argumentsOf(process)) }

func brief(args []string) string {
	if script, found := agents.ShellScript(args); found {
		return text.HideSecrets(agents.WithoutPreamble(script))
	}
	// A title may have more than a path in it.
	if len(args) > 0 && filepath.IsAbs(args[0]) && (!isTitle(args) || !strings.Contains(args[0], " ")) {
		args = append([]string{filepath.Base(args[0])}, args[1:]...)
	}
	return commandLine(args)
}
