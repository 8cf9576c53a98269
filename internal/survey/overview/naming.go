package overview

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/diewith/diewith/internal/format/text"
	"github.com/diewith/diewith/internal/sys/proc"
)

func isShell(name string) bool { return slices.Contains([]string{"sh", "bash", "dash", "zsh"}, name) }

// faceOf is the process that a part is named after. Agents start each command
// through a shell, which then only waits for it.
func faceOf(part *Part) proc.Info {
	root := part.Own[0]
	isChild := func(p proc.Info) bool { return p.PPID == root.PID }
	if part.Kind == Run || len(part.Own) == 1 || !isShell(root.Name) || slices.ContainsFunc(part.Own[2:], isChild) {
		return root
	}
	return part.Own[1]
}

// argumentsOf reads a live process's arguments. There are none if they are hidden.
func argumentsOf(process proc.Identity) []string {
	args, _ := proc.Args(process.PID)
	if process.Gone() {
		return nil // they may be a stranger's
	}
	return args
}

// CommandLine reads a live process's command line. It is "" if that is hidden.
func CommandLine(process proc.Identity) string { return commandLine(argumentsOf(process)) }

func commandLine(args []string) string {
	// A process that sets its title leaves one argument, and padding.
	if len(args) > 0 && !slices.ContainsFunc(args[1:], func(arg string) bool { return arg != "" }) {
		return strings.TrimRight(args[0], " ")
	}
	return text.ShellLine(args)
}

// evaluated finds the command in the long script that Claude Code wraps it in.
var evaluated = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`&& eval '((?:'"'"'|[^'])*)'`) })

// Brief is CommandLine for a narrow column.
func Brief(process proc.Identity) string { return brief(argumentsOf(process)) }

func brief(args []string) string {
	if len(args) == 0 || !filepath.IsAbs(args[0]) {
		return commandLine(args)
	}
	program := filepath.Base(args[0])
	if isShell(program) {
		if found := evaluated().FindStringSubmatch(args[len(args)-1]); found != nil {
			return strings.ReplaceAll(found[1], `'"'"'`, "'")
		}
	}
	if len(args) > 1 && args[1] != "" || !strings.Contains(args[0], " ") { // else it may be a title
		args = append([]string{program}, args[1:]...)
	}
	return commandLine(args)
}
