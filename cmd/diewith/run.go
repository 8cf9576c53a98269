//go:build linux || darwin || freebsd || openbsd || netbsd

package main

import (
	"runtime"
	"slices"

	"github.com/diewith/diewith/cmd/diewith/internal/early"
	"github.com/diewith/diewith/internal/format/text"
	"github.com/diewith/diewith/internal/role"
	"github.com/diewith/diewith/internal/run/plan"
)

// runCommand is the main job. args are only for showing a corrected line.
func runCommand(args []string) *command {
	request := plan.NewRequest()
	showVersion := answerFlag("version", 0, "show the version", func() string { return "diewith " + version() + "\n" })
	showVersion.Heading = "Other"
	return &command{
		usage:    "diewith [flags] [--] COMMAND [ARG...]",
		operands: afterFlags,
		about:    "Run COMMAND, and end its whole process tree when whatever launched it dies.",
		examples: runExamples,
		flags:    append(early.RunFlags(&request), showVersion),
		epilogue: runEpilogue,
		run: func(rest []string) (int, error) {
			switch {
			case len(rest) == 0:
				return 0, usagef("no command was given; write: diewith [flags] -- COMMAND [ARG...], or see diewith -h")
			case rest[0] == "--":
				request.Args = rest[1:]
			case slices.Contains(subcommandNames(), rest[0]):
				corrected := slices.Insert(slices.Clone(args), len(args)-len(rest), "--")
				return 0, usagef("%s is a subcommand, and must come first; to run the program of that name, write: diewith %s", rest[0], shellLine(corrected))
			default:
				request.Args = rest
				if name := text.Closest(rest[0], subcommandNames()); name != "" {
					request.IfNotFound = "did you mean diewith " + name + "?"
				}
			}
			runtime.LockOSThread()
			return role.Run(request, early.BPF()), nil
		},
	}
}

// subcommandNames lists the first words that are not taken for a command.
func subcommandNames() []string {
	names := []string{"help", "version"}
	for _, sub := range subcommands() {
		names = append(names, sub.name)
	}
	return names
}

func runEpilogue() string {
	return listSubcommands("diewith %-7s", subcommands()) + "\n" + environmentNote + "\n\n" + exitStatusNote + "\n"
}

const (
	runExamples = "  diewith -- npx -y my-server                    a server that dies with its host\n" +
		"  diewith --timeout 10m --fail-on-leak -- make   a CI step that leaves nothing behind\n" +
		"  diewith orphans                                what was left behind before diewith\n"
	environmentNote = "Most flags can also be set in the environment: DIEWITH_GRACE for --grace, and so on.\n" +
		"Those that name a process or a descriptor cannot, nor --name, --replace and --on-stop."
	exitStatusNote = "The exit status is the command's, or 128+N if signal N killed it. diewith's own\n" +
		"are 2 (usage), 122 (over a limit), 123 (a leak), 124 (timed out),\n" +
		"125 (its own failure), 126 (not executable) and 127 (not found)."
)
