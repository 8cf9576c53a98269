// Package display lays out tables and figures for people to read.
package display

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/rivo/uniseg"

	"github.com/diewith/diewith/internal/format/text"
)

// Table is rows of untrusted text. Its last column takes the room that is left.
type Table struct {
	Titles []string
	Rows   [][]string
	// Optional has the titles to leave out on a narrow terminal, in that order.
	Optional []string
	// Below gives the lines that Print puts under a row. It may be nil.
	Below func(row int) []string
}

const columnGap = 2

// Lines gives the titles and then each row, fitted to a width. With 0, it leaves
// nothing out.
func (t Table) Lines(width int) []string {
	rows := [][]string{t.Titles}
	for _, row := range t.Rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = cmp.Or(text.Printable(cell), "-")
		}
		rows = append(rows, cells)
	}
	widths, lines := t.widths(rows, width), make([]string, len(rows))
	for i, cells := range rows {
		var line strings.Builder
		for column, cell := range cells {
			if widths[column] > 0 {
				cell = Shorten(cell, widths[column])
				if column < len(cells)-1 {
					cell = Pad(cell, widths[column]+columnGap)
				}
				line.WriteString(cell)
			}
		}
		lines[i] = Shorten(line.String(), width)
	}
	return lines
}

// Print writes the Lines, with what belongs Below each row.
func (t Table) Print(out io.Writer, width int) {
	for i, line := range t.Lines(width) {
		fmt.Fprintln(out, line)
		if i > 0 && t.Below != nil {
			for _, below := range t.Below(i - 1) {
				fmt.Fprintln(out, below)
			}
		}
	}
}

// widths gives 0 for a column that is left out.
func (t Table) widths(rows [][]string, width int) []int {
	const widestCell, leastRoom = 20, 24
	widths, last := make([]int, len(t.Titles)), len(t.Titles)-1
	for _, cells := range rows {
		for column, cell := range cells {
			widths[column] = max(widths[column], Width(cell))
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
	for _, title := range t.Optional {
		if column := slices.Index(t.Titles, title); room < min(widths[last], leastRoom) {
			room, widths[column] = room+widths[column]+columnGap, 0
		}
	}
	widths[last] = max(room, 1)
	return widths
}

// Width is how many cells of a terminal some printable text takes.
func Width(s string) int {
	if strings.ContainsFunc(s, func(r rune) bool { return r > '~' }) {
		return uniseg.StringWidth(s)
	}
	return len(s)
}

// Pad adds spaces up to a width.
func Pad(s string, width int) string { return s + strings.Repeat(" ", max(width-Width(s), 0)) }

// Shorten cuts out the middle, because the end of a path or a command line says
// as much as its start. It keeps a name before a colon if it can. A width of 0 is no limit.
func Shorten(s string, width int) string {
	excess := Width(s) - width
	if width == 0 || excess <= 0 {
		return s
	}
	kept := (width - 1) / 3
	if name, _, found := strings.Cut(s, ": "); found && Width(name)+2 <= 2*width/3 {
		kept = max(kept, Width(name)+2)
	}
	head, rest := Cut(s, kept)
	for excess++; excess > 0; {
		var cells int
		_, rest, cells, _ = uniseg.FirstGraphemeClusterInString(rest, -1)
		excess -= cells
	}
	return head + "…" + rest
}

// Cut splits off as much as fits in a width.
func Cut(s string, width int) (head, rest string) {
	for rest = s; rest != ""; {
		_, after, cells, _ := uniseg.FirstGraphemeClusterInString(rest, -1)
		width -= cells
		if width < 0 {
			break
		}
		rest = after
	}
	return s[:len(s)-len(rest)], rest
}

// Wrap breaks untrusted text at spaces. A width of 0 is no limit.
func Wrap(width int, indent, paragraph string) (lines []string) {
	room, line := max(width-Width(indent), 1), ""
	for word := range strings.SplitSeq(text.Printable(paragraph), " ") {
		if width > 0 {
			word = Shorten(word, room)
		}
		switch {
		case line == "":
			line = word
		case width > 0 && Width(line)+1+Width(word) > room:
			lines, line = append(lines, indent+line), word
		default:
			line += " " + word
		}
	}
	return append(lines, indent+line)
}
