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

// table is a display.Table that can have lines between its rows.
type table struct {
	titles   []string
	rows     [][]string
	optional []string
	// below prints what follows a row. It may be nil.
	below func(out io.Writer, row int)
}

// print fits the table to a width. With 0, it prints everything.
func (t table) print(out io.Writer, width int) {
	for i, line := range (display.Table{Titles: t.titles, Rows: t.rows, Optional: t.optional}).Lines(width) {
		fmt.Fprintln(out, line)
		if i > 0 && t.below != nil {
			t.below(out, i-1)
		}
	}
}

// printWrapped breaks untrusted text at spaces. A width of 0 is no limit.
func printWrapped(out io.Writer, width int, indent, paragraph string) {
	for _, line := range display.Wrap(width, indent, paragraph) {
		fmt.Fprintln(out, line)
	}
}

func printJSON(value any) error {
	_, err := os.Stdout.Write(append(text.JSON(value, "  "), '\n'))
	return err
}
