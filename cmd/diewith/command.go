//go:build linux || darwin || freebsd || openbsd || netbsd

package main

import (
	"cmp"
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
	operands  operandRule
	// run gets the words that are not flags. A usageError gives usageCode, and any
	// other error with a code of 0 gives spawn.ExitFailure.
	run func(operands []string) (code int, err error)
}

// operandRule says where a command takes words that are not flags.
type operandRule int

const (
	noOperands operandRule = iota
	// amongFlags lets flags follow them, as in `diewith orphans 4222 --end`.
	amongFlags
	// afterFlags takes all from the first such word on, with any "--", as a program's own line.
	afterFlags
)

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

// listSubcommands takes the format of a subcommand's name.
func listSubcommands(format string, all []subcommand) string {
	help := "Subcommands (each has its own -h):\n"
	for _, sub := range all {
		help += fmt.Sprintf("  "+format+"  %s\n", sub.name, sub.summary)
	}
	return help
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
	operands, err := c.parse(args)
	if reply, ok := errors.AsType[answer](err); ok {
		fmt.Print(reply)
		return 0
	}
	code := 0
	if err != nil {
		err = usageError{err}
	} else {
		code, err = c.run(operands)
	}
	if _, ok := errors.AsType[usageError](err); ok {
		code = cmp.Or(c.usageCode, spawn.ExitUsage)
	} else if err != nil {
		code = cmp.Or(code, spawn.ExitFailure)
	}
	return complain(code, err)
}

// parse applies the flags, and returns the other words.
func (c *command) parse(args []string) ([]string, error) {
	set := append(c.allFlags(), c.refused...)
	rest, err := set.Parse(args, os.Getenv)
	switch {
	case err != nil || len(rest) == 0 || c.operands == afterFlags:
		return rest, err
	case c.operands == noOperands:
		return nil, notAProgram(strings.Fields(c.usage)[1], rest)
	}
	return parseMixed(set, rest)
}

// parseMixed applies the flags that come before any "--", and returns all other words.
func parseMixed(set flags.Set, args []string) (operands []string, err error) {
	for {
		args, err = set.Parse(args, func(string) string { return "" }) // a variable must not override an earlier flag
		if err != nil || len(args) == 0 {
			return operands, err
		}
		if args[0] == "--" {
			return append(operands, args[1:]...), nil
		}
		operands, args = append(operands, args[0]), args[1:]
	}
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

// notAProgram refuses the arguments of a subcommand that has none. They were probably meant
// for a program of the same name.
func notAProgram(name string, rest []string) error {
	return usagef("diewith %s takes no arguments; to run the program %s, write: diewith -- %s", name, name, shellLine(append([]string{name}, rest...)))
}

func shellLine(words []string) string { return text.ShellLine(text.HideSecretArgs(words)) }

type flag = flags.Flag
