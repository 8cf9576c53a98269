package live

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/diewith/diewith/internal/format/display"
	"github.com/diewith/diewith/internal/format/text"
	"github.com/diewith/diewith/internal/survey/orphans"
	"github.com/diewith/diewith/internal/survey/overview"
)

const keysHelp = "↑↓ move  space mark  x end  / filter  s sort  a all  ? help  q quit"

const fullHelp = `↑ ↓ j k    move; also Page Up, Page Down, Home and End
← → h l    fold a row with all that it holds, or unfold it
space      mark a row, or unmark it
x          end the marked rows, or else the selected one; it asks first
/          show only the rows that have some text, such as a port
Esc        clear the filter, or else the marks
s          sort by age, CPU, memory or quiet time
a          also show detached leftovers
q          quit

agent      a coding agent or editor
run        a command under diewith; "orphaned" if its diewith has died
job        a part that can be ended alone, such as a dev server
asleep     an MCP server that starts again at its next call
abandoned  a leftover, whose parent has died, that is proved useless
suspect    a leftover that is probably useless
detached   a leftover with no evidence against it

QUIET is the time since a row last used 1% of a processor.`

// detailLines is the height of what is said of the selection. A short screen has none.
func (s *screen) detailLines() int {
	if s.height < 14 {
		return 0
	}
	return 6
}

// room is how many rows fit between the totals and titles, and the status and keys.
func (s *screen) room() int { return max(s.height-4-s.detailLines(), 1) }

// lines gives exactly one for each line of the terminal.
func (s *screen) lines() []line {
	var body []line
	foot := []line{{s.status(), bold}, {keysHelp, plain}}
	switch {
	case s.question != nil:
		body, foot = s.question.lines(s.width, s.height)
	case s.helping:
		for text := range strings.SplitSeq(fullHelp, "\n") {
			body = append(body, line{text, plain})
		}
		foot = []line{{"Press any key to go back", reverse}}
	case len(s.rows) > 0:
		body = append([]line{{s.totals(), bold}}, s.rowLines()...)
		foot = append(s.details(), foot...)
	case s.looked:
		body = s.emptyLines()
	}
	if s.typing {
		foot[len(foot)-1].text = "Enter keep the filter  Esc clear it"
	}
	foot = foot[max(len(foot)-s.height, 0):]
	lines := make([]line, s.height)
	copy(lines, body)
	copy(lines[s.height-len(foot):], foot)
	for i := range lines {
		l := &lines[i]
		l.text = display.Shorten(text.Printable(l.text), s.width)
		if l.style == reverse {
			l.text = display.Pad(l.text, s.width)
		} else if !s.colour && l.style != bold {
			l.style = plain
		}
	}
	return lines
}

func percent(load float64) float64 { return math.Round(100 * load) }

func (s *screen) totals() string {
	total := overview.Total(s.view.Parts...)
	return fmt.Sprintf("diewith  %s: %s, %s CPU", overview.Census(s.view.Parts), total, s.load(total))
}

func (s *screen) status() string {
	switch {
	case s.typing:
		return "Filter: " + s.filter + "_"
	case s.message != "":
		return s.message
	case s.view.Err != nil:
		return s.view.Err.Error()
	case s.filter != "":
		return "Filter: " + s.filter + "  (Esc clears it)"
	case len(s.markedParts()) > 0:
		return text.Count(len(s.markedParts()), "row") + " marked  (x ends them, Esc unmarks them)"
	case s.view.Detached > 0:
		return "Not shown: " + text.Count(s.view.Detached, "detached leftover") + "  (a shows all)"
	}
	return ""
}

func (s *screen) rowLines() []line {
	if s.selected != nil {
		s.top = min(max(s.top, s.cursor-s.room()+1), s.cursor)
	}
	s.top = max(min(s.top, len(s.rows)-s.room()), 0)
	rows := s.rows[s.top:min(s.top+s.room(), len(s.rows))]
	table := display.Table{
		Titles:   []string{"WHAT", "PID", "PORTS", "CPU", "QUIET", "MEMORY", "AGE", "DIRECTORY", "COMMAND"},
		Optional: []string{"DIRECTORY", "AGE", "PID", "QUIET", "MEMORY"},
	}
	// The order's column is marked, and is never left out.
	sorted := orders()[s.order].title
	table.Optional = slices.DeleteFunc(table.Optional, func(title string) bool { return title == sorted })
	table.Titles[slices.Index(table.Titles, sorted)] += "▾"
	for _, row := range rows {
		table.Rows = append(table.Rows, s.cells(row))
	}
	texts := table.Lines(max(s.width-2, 1))
	lines := []line{{"  " + texts[0], bold}}
	for i, row := range rows {
		mark := " "
		if s.marked[identify(row.Part)] {
			mark = "*"
		}
		if row.Part == s.selected {
			lines = append(lines, line{">" + mark + texts[i+1], reverse})
		} else {
			lines = append(lines, line{" " + mark + texts[i+1], styleOf(row.Part)})
		}
	}
	return lines
}

// cells gives a folded row the figures of all that it holds, so the columns always add up.
func (s *screen) cells(row overview.Row) []string {
	what, usage := row.Branch+row.State(), row.Usage
	if s.isFolded(row.Part) {
		what, usage = what+" +", overview.Total(row.Part)
	}
	// The padding keeps the columns still as the figures change.
	return []string{
		what, strconv.Itoa(row.PID()), display.Numbers(usage.Ports, ","), display.Pad(s.load(usage), len("100%")),
		display.Pad(s.quiet(usage), len("59m59s+")), display.Bytes(usage.Memory), display.Pad(display.Age(row.Age), len("59m59s")),
		row.Directory, usage.WithZombies(row.Label()),
	}
}

func (s *screen) load(usage overview.Usage) string {
	if !s.knowsCPU {
		return "?"
	}
	return fmt.Sprintf("%.0f%%", percent(usage.Load))
}

func (s *screen) quiet(usage overview.Usage) string {
	switch {
	case !s.knowsCPU:
		return "?"
	case usage.Quiet < time.Second:
		return "-"
	case usage.AtLeast:
		return display.Age(usage.Quiet) + "+"
	}
	return display.Age(usage.Quiet)
}

func styleOf(part *overview.Part) style {
	switch {
	case part.Evidence != nil && part.Evidence.State == orphans.Abandoned:
		return red
	case part.Evidence != nil && part.Evidence.State == orphans.Suspect:
		return yellow
	case part.Kind == overview.Run || part.Kind == overview.Agent:
		return cyan
	}
	return plain
}

func (s *screen) details() []line {
	rule := ""
	if len(s.rows) > s.room() {
		rule = fmt.Sprintf("── rows %d to %d of %d ", s.top+1, min(s.top+s.room(), len(s.rows)), len(s.rows))
	}
	texts := []string{rule + strings.Repeat("─", max(s.width-display.Width(rule), 0))}
	if s.selected == nil {
		texts = append(texts, "What was selected is no longer listed.")
	} else {
		texts = append(texts, describe(s.selected, s.width, s.detailLines()-1)...)
	}
	lines := make([]line, s.detailLines())
	for i := range min(len(lines), len(texts)) {
		lines[i].text = texts[i]
	}
	return lines
}

// describe gives the command line what room the rest leaves.
func describe(part *overview.Part, width, height int) []string {
	rest := []string{part.WhereAndWho()}
	if part.Kind == overview.Run {
		rest = append(rest, strings.TrimSuffix(fmt.Sprintf("run %s, named %s in %s", part.Run.ID, part.Run.Name, part.Run.Scope), " in "))
	}
	if note := part.Note(); note != "" {
		rest = append(rest, wrapWithin(note, width, height-len(rest)-1)...)
	}
	command, room := part.Command, height-len(rest)
	if len(display.Wrap(width, "", command)) > room {
		command = part.Brief
	}
	return append(wrapWithin(command, width, room), rest...)
}

// wrapWithin joins what does not fit to the last line, which will lose its middle.
func wrapWithin(paragraph string, width, height int) []string {
	lines := display.Wrap(width, "", paragraph)
	last := min(len(lines), max(height, 1)) - 1
	return append(lines[:last], strings.Join(lines[last:], " "))
}

func (s *screen) emptyLines() []line {
	if s.filter != "" {
		return []line{{s.totals(), bold}, {}, {"Nothing matches the filter.", plain}}
	}
	return []line{
		{"diewith  no agents, runs or leftovers to show", bold}, {},
		{"A coding agent or editor appears here as soon as it starts, with its jobs.", plain},
		{"So does any command under diewith, which also ends all that it leaves:", plain}, {},
		{"    diewith -- claude", cyan},
		{"    diewith -- npm run dev", cyan}, {},
		{"To do the same for the MCP servers that your editors and agents start:", plain}, {},
		{"    diewith mcp wrap", cyan},
	}
}
