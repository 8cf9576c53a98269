//go:build linux || darwin || freebsd || openbsd || netbsd

package main

import (
	"bufio"
	"fmt"
	"os"
	"strings"

	"github.com/diewith/diewith/internal/format/flags"
)

// consent is how a command that has shown its changes learns whether to make them.
type consent struct{ yes, dryRun bool }

func (c *consent) switches() flags.Set {
	return flags.Set{flags.Switch("yes", "do not ask", &c.yes), flags.Switch("dry-run", "show the changes, and make none", &c.dryRun)}
}

// obtain asks the question if need be. Where the answer is no, it says so.
func (c *consent) obtain(question string) (bool, error) {
	switch {
	case c.dryRun:
		fmt.Println("nothing was changed, as this is a dry run")
		return false, nil
	case c.yes:
		return true, nil
	case terminalWidth(os.Stdin) == 0:
		return false, usagef("nothing was changed, as there is no terminal to ask on; add --yes to make these changes")
	}
	agreed := confirm(question)
	if !agreed {
		fmt.Println("nothing was changed")
	}
	return agreed, nil
}

func warn(format string, args ...any) { complain(0, fmt.Errorf("warning: "+format, args...)) }

func confirm(question string) bool {
	fmt.Fprint(os.Stderr, question, " [y/N] ")
	reply, err := bufio.NewReader(os.Stdin).ReadString('\n')
	if err != nil {
		fmt.Fprintln(os.Stderr)
		return false
	}
	reply = strings.ToLower(strings.TrimSpace(reply))
	return reply == "y" || reply == "yes"
}
