//go:build linux || darwin || freebsd || openbsd || netbsd

package main

import (
	"cmp"
	"fmt"
	"io"
	"os"

	"golang.org/x/term"

	"github.com/diewith/diewith/internal/format/display"
	"github.com/diewith/diewith/internal/format/text"
)

// terminalWidth is 0 if the file is not a terminal.
func terminalWidth(file *os.File) int {
	width, _, err := term.GetSize(int(file.Fd()))
	if err != nil {
		return 0
	}
	return cmp.Or(width, 80) // a serial line has no size
}

// printWrapped breaks untrusted text at spaces. A width of 0 is no limit.
func printWrapped(out io.Writer, width int, paragraph string) {
	for _, line := range display.Wrap(width, "", paragraph) {
		fmt.Fprintln(out, line)
	}
}

func printJSON(value any) error {
	encoded, err := text.JSON(value, "  ")
	if err == nil {
		_, err = os.Stdout.Write(append(encoded, '\n'))
	}
	return err
}
