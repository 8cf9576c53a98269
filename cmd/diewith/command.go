//go:build linux || darwin || freebsd || openbsd || netbsd

package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/diewith/diewith/internal/format/flags"
	"github.com/diewith/diewith/internal/format/text"
	"github.com/diewith/diewith/internal/sys/spawn"
)

// command is one way to call this binary.
type command struct {
	// usage starts with the program's name.
	usage, about, examples string
	flags                  flags.Set
	// refused are flags that only say why they are not taken. The help leaves them out.
	refused flags.Set
	// epilogue gives what follows the flags in the help; it may be nil.
	epilogue func() string
	// usageCode is the exit status for a bad command line; 0 means the usual.
	usageCode int
	// run gets what follows the flags. A usageError gives usageCode.
	run func(rest []string) (code int, err error)
}

type subcommand struct {
	name, summary string
	build         func() *command
}

func subcommands() []subcommand {
	return []subcommand{
		{"setup", "wrap your MCP servers, and start the watcher for leftovers", setupCommand},
		{"orphans", "find and end processes that have lost their launcher", orphansCommand},
		{"ps", "list the trees that diewith has started", psCommand},
		{"stop", "end the runs that are named", stopCommand},
		{"sweep", "end the trees that have lost their diewith", sweepCommand},
		{"mcp", "put diewith in front of the servers in MCP hosts' configs", mcpCommand},
		{"guard", "end a host's registered process groups when it dies", guardCommand},
		{"trace", "log the forks, execs and exits of a running tree", traceCommand},
		{"doctor", "show what is protected, and prove that diewith works here", doctorCommand},
		{"pause", "run no command; reap orphans until SIGTERM or SIGINT", pauseCommand},
	}
}

type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// answer is what a flag such as --version gives in place of running anything.
type answer string

func (a answer) Error() string { return string(a) }

func answerFlag(long string, short byte, help string, text func() string) flags.Flag {
	return flags.Flag{Long: long, Short: short, Help: help, Set: func(string) error { return answer(text()) }}
}

func (c *command) allFlags() flags.Set {
	return append(c.flags[:len(c.flags):len(c.flags)], answerFlag("help", 'h', "show this help", c.help))
}

func (c *command) help() string {
	help := "Usage: " + c.usage + "\n\n"
	if c.examples != "" {
		help += c.examples + "\n"
	}
	help += c.about + "\n" + c.allFlags().Help()
	if c.epilogue != nil {
		help += "\n" + c.epilogue()
	}
	return help
}

func (c *command) execute(args []string) int {
	rest, err := append(c.allFlags(), c.refused...).Parse(args, os.Getenv)
	if reply, ok := errors.AsType[answer](err); ok {
		fmt.Print(reply)
		return 0
	}
	code := 0
	if err != nil {
		err = usageError{err}
	} else {
		code, err = c.run(rest)
	}
	if _, ok := errors.AsType[usageError](err); ok {
		code = spawn.ExitUsage
		if c.usageCode != 0 {
			code = c.usageCode
		}
	}
	return complain(code, err)
}

// complain prints err, if there is one, and returns code.
func complain(code int, err error) int {
	if joined, ok := err.(interface{ Unwrap() []error }); ok && strings.Contains(err.Error(), "\n") {
		for _, err := range joined.Unwrap() {
			complain(code, err)
		}
	} else if err != nil {
		fmt.Fprintln(os.Stderr, "diewith:", text.Printable(err.Error()))
	}
	return code
}

// noArguments guards a subcommand against a wrapped command of the same name.
func noArguments(name string, rest []string) error {
	if len(rest) == 0 {
		return nil
	}
	return usagef("diewith %s takes no arguments; to run the program %s, write: diewith -- %s", name, name, shellLine(append([]string{name}, rest...)))
}

func shellLine(words []string) string { return text.ShellLine(text.HideSecretArgs(words)) }

type flag = flags.Flag
