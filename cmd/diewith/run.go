//go:build linux || darwin || freebsd || openbsd || netbsd

package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/diewith/diewith/internal/plan"
	"github.com/diewith/diewith/internal/role"
)

// runCommand is the main job. args are only for showing a corrected line.
func runCommand(args []string) *command {
	request := plan.NewRequest()
	return &command{
		usage: "diewith [flags] -- COMMAND [ARG...]",
		about: "Run COMMAND, and end its whole process tree when whatever launched it dies.",
		flags: slices.Concat(watchFlags(&request), policyFlags(&request), logFlags(&request.Log, true),
			[]flag{answerFlag("version", 0, "show the version", func() string { return "diewith " + version() + "\n" })}),
		epilogue: runEpilogue,
		run: func(rest []string) (int, error) {
			switch {
			case len(rest) == 0:
				return 0, usagef("no command was given; write: diewith [flags] -- COMMAND [ARG...], or see diewith -h")
			case rest[0] != "--":
				corrected := slices.Insert(slices.Clone(args), len(args)-len(rest), "--")
				return 0, usagef("the command must follow --; write: diewith %s", shellLine(corrected))
			}
			return runWith(request, rest[1:]), nil
		},
	}
}

func runWith(request plan.Request, command []string) int {
	request.Args = command
	return role.Run(request, hooks())
}

func runEpilogue() string {
	var help strings.Builder
	help.WriteString("Subcommands (each has its own -h):\n")
	for _, sub := range subcommands() {
		fmt.Fprintf(&help, "  diewith %-6s  %s\n", sub.name, sub.summary)
	}
	help.WriteString("\n" + environmentNote + "\n\n" + exitStatusNote + "\n")
	return help.String()
}

const (
	environmentNote = "A flag that names no process or descriptor can also be set in the environment:\n" +
		"DIEWITH_GRACE for --grace, and so on. --name cannot."
	exitStatusNote = "The exit status is the command's, or 128+N if signal N killed it. diewith's own\n" +
		"are 2 (usage), 125 (its own failure), 126 (not executable) and 127 (not found)."
)
