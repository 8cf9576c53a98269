//go:build linux || darwin || freebsd || openbsd || netbsd

package main

import (
	"bufio"
	"cmp"
	"fmt"
	"os"
	"slices"
	"strconv"

	"github.com/diewith/diewith/internal/format/display"
	"github.com/diewith/diewith/internal/format/text"
	"github.com/diewith/diewith/internal/survey/overview"
	"github.com/diewith/diewith/internal/survey/runs"
)

// printRuns lists some runs as ps does.
func printRuns(file *os.File, wanted []*runs.Run) error {
	matches := func(run *runs.Run) bool {
		return slices.ContainsFunc(wanted, func(other *runs.Run) bool { return other.ID == run.ID })
	}
	observer := overview.Observer{Match: matches}
	view := observer.Look(overview.Runs)
	observer.Measure(view, view.Parts)
	return printList(file, listedParts(view, matches, false))
}

// printList gives each run or agent its own figures, so that the columns add up.
func printList(file *os.File, parts []*overview.Part) error {
	out, width := bufio.NewWriter(file), terminalWidth(file)
	t := display.Table{
		Titles:   []string{"ID", "NAME", "SCOPE", "STATE", "PID", "LAUNCHER", "AGE", "PROCESSES", "MEMORY", "CPU", "PORTS", "CONTAIN", "COMMAND"},
		Optional: []string{"CONTAIN", "LAUNCHER", "PROCESSES", "SCOPE", "PID", "MEMORY", "AGE", "CPU"},
		Below: func(i int) []string {
			if note := parts[i].Note(); note != "" {
				return display.Wrap(width, "    ", note)
			}
			return nil
		},
	}
	for _, part := range parts {
		id, name, scope, state, launcher, contain := "", part.Name, "", part.State(), "", ""
		if run := part.Run; part.Kind == overview.Run {
			id, name, scope, launcher, contain = shownID(run, width), run.Name, run.Scope, strconv.Itoa(run.Launcher.PID), cmp.Or(run.Contain, "none")
			if !part.Asleep() {
				state = string(run.State)
			}
		}
		usage := ownUsage(part)
		t.Rows = append(t.Rows, slices.Concat([]string{id, name, scope, state, strconv.Itoa(part.PID()), launcher, display.Age(part.Age)},
			usageCells(usage), []string{contain, usage.WithZombies(commandOf(part))}))
	}
	t.Print(out, width)
	return out.Flush()
}

// shownID is short on a terminal.
func shownID(run *runs.Run, width int) string {
	if width == 0 {
		return run.ID
	}
	return run.ID[:min(len(run.ID), runs.ShortID)]
}

// usageCells gives the processes, memory, CPU and ports.
func usageCells(usage overview.Usage) []string {
	cells := []string{strconv.Itoa(usage.Processes), display.Bytes(usage.Memory), "?", "?"}
	if described := describeUsage(usage); described.CPU != nil {
		cells[2], cells[3] = display.CPU(*described.CPU), display.Numbers(usage.Ports, ",")
	}
	return cells
}

// printTree has a row for each run, agent and job. A line below it gives the directory and
// the processes, which no terminal has columns for.
func printTree(file *os.File, parts []*overview.Part) error {
	out, width := bufio.NewWriter(file), terminalWidth(file)
	rows := overview.Rows(parts, func(part *overview.Part) []*overview.Part { return part.Parts })
	t := display.Table{
		Titles:   []string{"WHAT", "PID", "AGE", "PROCESSES", "MEMORY", "CPU", "PORTS", "COMMAND"},
		Optional: []string{"PROCESSES"},
		Below: func(i int) (lines []string) {
			for _, line := range []string{rows[i].WhereAndWho(), rows[i].Note()} {
				if line != "" {
					lines = append(lines, display.Shorten(rows[i].Stem+"  "+text.Printable(line), width))
				}
			}
			return lines
		},
	}
	for _, row := range rows {
		what, command := row.Branch+row.State(), row.WithZombies(row.Label())
		if row.Kind == overview.Run {
			what += " " + shownID(row.Run, width)
		}
		t.Rows = append(t.Rows, slices.Concat([]string{what, strconv.Itoa(row.PID()), display.Age(row.Age)}, usageCells(row.Usage), []string{command}))
	}
	t.Print(out, width)
	if len(rows) > 0 {
		fmt.Fprintf(out, "\n%s: %s\n", overview.Census(parts), overview.Total(parts...))
	}
	if slices.ContainsFunc(rows, func(row overview.Row) bool { return row.Kind == overview.Job }) {
		fmt.Fprintln(out, "To end one job: diewith stop PID")
	}
	return out.Flush()
}
