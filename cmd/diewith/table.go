//go:build linux || darwin || freebsd || openbsd || netbsd

package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rivo/uniseg"
	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/format/text"
	"github.com/diewith/diewith/internal/sys/proc"
)

// terminalWidth is 0 if the file is not a terminal.
func terminalWidth(file *os.File) int {
	size, err := unix.IoctlGetWinsize(int(file.Fd()), unix.TIOCGWINSZ)
	if err != nil {
		return 0
	}
	return cmp.Or(int(size.Col), 80) // a serial line has no size
}

// table is rows of untrusted text. Its last column takes the room that is left.
type table struct {
	titles []string
	rows   [][]string
	// optional has the titles to leave out on a narrow terminal, in that order.
	optional []string
	// below prints what follows a row. It may be nil.
	below func(out io.Writer, row int)
}

// print fits the table to a width. With 0, it prints everything.
func (t table) print(out io.Writer, width int) {
	lines := [][]string{t.titles}
	for _, row := range t.rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = cmp.Or(text.Printable(cell), "-")
		}
		lines = append(lines, cells)
	}
	widths := t.widths(lines, width)
	for i, cells := range lines {
		var line strings.Builder
		for column, cell := range cells {
			if widths[column] > 0 {
				cell = shorten(cell, widths[column])
				line.WriteString(cell)
				if column < len(cells)-1 {
					line.WriteString(strings.Repeat(" ", widths[column]-uniseg.StringWidth(cell)+columnGap))
				}
			}
		}
		fmt.Fprintln(out, shorten(line.String(), width))
		if i > 0 && t.below != nil {
			t.below(out, i-1)
		}
	}
}

const columnGap = 2

// widths gives 0 for a column that is left out.
func (t table) widths(lines [][]string, width int) []int {
	const widestCell, leastRoom = 20, 24
	widths, last := make([]int, len(t.titles)), len(t.titles)-1
	for _, cells := range lines {
		for column, cell := range cells {
			widths[column] = max(widths[column], uniseg.StringWidth(cell))
		}
	}
	if width == 0 {
		return widths
	}
	room := width
	for column := range last {
		widths[column] = min(widths[column], widestCell)
		room -= widths[column] + columnGap
	}
	for _, title := range t.optional {
		if column := slices.Index(t.titles, title); room < min(widths[last], leastRoom) {
			room, widths[column] = room+widths[column]+columnGap, 0
		}
	}
	widths[last] = max(room, 1)
	return widths
}

// shorten cuts out the middle, because the end of a path or a command line says
// as much as its start. A width of 0 is no limit.
func shorten(s string, width int) string {
	excess := uniseg.StringWidth(s) - width
	if width == 0 || excess <= 0 {
		return s
	}
	head, rest := cutAt(s, (width-1)/3)
	for excess++; excess > 0; {
		var cells int
		_, rest, cells, _ = uniseg.FirstGraphemeClusterInString(rest, -1)
		excess -= cells
	}
	return head + "…" + rest
}

// cutAt splits off as much as fits in a width.
func cutAt(s string, width int) (head, rest string) {
	for rest = s; rest != ""; {
		_, after, cells, _ := uniseg.FirstGraphemeClusterInString(rest, -1)
		if width -= cells; width < 0 {
			break
		}
		rest = after
	}
	return s[:len(s)-len(rest)], rest
}

// printWrapped breaks untrusted text at spaces. A width of 0 is no limit.
func printWrapped(out io.Writer, width int, indent, paragraph string) {
	room, line := max(width-len(indent), 1), ""
	for word := range strings.SplitSeq(text.Printable(paragraph), " ") {
		if width > 0 {
			word = shorten(word, room)
		}
		switch {
		case line == "":
			line = word
		case width > 0 && uniseg.StringWidth(line)+1+uniseg.StringWidth(word) > room:
			fmt.Fprintln(out, indent+line)
			line = word
		default:
			line += " " + word
		}
	}
	fmt.Fprintln(out, indent+line)
}

// commandLine reads a live process's arguments. It is "" if they are hidden.
func commandLine(process proc.Identity) string {
	args, _ := proc.Args(process.PID)
	if process.Gone() {
		return "" // they may be a stranger's
	}
	// A process that sets its title leaves one argument, and padding.
	if len(args) > 0 && !slices.ContainsFunc(args[1:], func(arg string) bool { return arg != "" }) {
		return strings.TrimRight(args[0], " ")
	}
	return shellLine(args)
}

func joinNumbers(numbers []int, separator string) string {
	words := make([]string, len(numbers))
	for i, number := range numbers {
		words[i] = strconv.Itoa(number)
	}
	return strings.Join(words, separator)
}

func formatSeconds(seconds float64) string {
	return formatAge(time.Duration(seconds * float64(time.Second)))
}

// formatCPU keeps tenths, which tell a server that is used from an idle one.
func formatCPU(seconds float64) string {
	if seconds < 60 {
		return fmt.Sprintf("%.1fs", seconds)
	}
	return formatSeconds(seconds)
}

// count puts a number before a noun whose plural takes an s.
func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return strconv.Itoa(n) + " " + noun + "s"
}

func formatAge(age time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case age >= day:
		return fmt.Sprintf("%dd%dh", age/day, age%day/time.Hour)
	case age >= time.Hour:
		return strings.TrimSuffix(age.Truncate(time.Minute).String(), "0s")
	}
	return age.Truncate(time.Second).String()
}

func formatBytes(bytes uint64) string {
	if bytes >= 1<<30 {
		return fmt.Sprintf("%.1fG", float64(bytes)/(1<<30))
	}
	return fmt.Sprintf("%.1fM", float64(bytes)/(1<<20))
}
