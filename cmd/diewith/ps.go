//go:build linux || darwin || freebsd || openbsd || netbsd

package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/diewith/diewith/internal/proc"
	"github.com/diewith/diewith/internal/runs"
	"github.com/diewith/diewith/internal/spawn"
	"github.com/diewith/diewith/internal/text"
)

type psRow struct {
	runJSON
	Age     float64       `json:"age_seconds"`
	Memory  uint64        `json:"memory_bytes"`
	Contain string        `json:"contain"`
	Cgroup  string        `json:"cgroup,omitempty"`
	Tree    []processJSON `json:"tree,omitempty"`
}

type processJSON struct {
	PID    int    `json:"pid"`
	PPID   int    `json:"ppid"`
	Comm   string `json:"comm"`
	Memory uint64 `json:"memory_bytes"`
}

func psCommand() *command {
	var (
		only             filter
		withTree, asJSON bool
	)
	return &command{
		usage: "diewith ps [flags]",
		about: "List this user's runs. An orphaned one has processes and no diewith to watch them.",
		flags: append(only.flags(), switchFlag("tree", "draw each tree", &withTree), switchFlag("json", "print JSON", &asJSON)),
		run: func(rest []string) (int, error) {
			if err := noArguments("ps", rest); err != nil {
				return 0, err
			}
			survey, err := only.survey()
			if err != nil {
				return spawn.ExitFailure, err
			}
			complain(0, survey.Prune())
			rows := psRows(survey.Runs, withTree)
			if asJSON {
				err = printJSON(rows)
			} else {
				err = printTable(rows)
			}
			if err = errors.Join(err, survey.Refused); err != nil {
				return spawn.ExitFailure, err
			}
			return 0, nil
		},
	}
}

func psRows(found []*runs.Run, withTree bool) []psRow {
	now := proc.Now()
	rows := make([]psRow, 0, len(found))
	for _, run := range found {
		row := psRow{
			runJSON: describeRun(run, len(run.Members)), Age: now.Age(proc.Identity(run.Keeper)).Seconds(),
			Contain: cmp.Or(run.Contain, "none"), Cgroup: run.Cgroup,
		}
		for _, member := range run.Members {
			memory, _ := proc.Memory(member.PID()) // it may have exited since
			row.Memory += memory
			if withTree {
				row.Tree = append(row.Tree, processJSON{member.PID(), member.Info().PPID, member.Info().Name, memory})
			}
		}
		rows = append(rows, row)
	}
	return rows
}

func printTable(rows []psRow) error {
	table := [][]string{{"NAME", "SCOPE", "STATE", "PID", "LAUNCHER", "AGE", "PROCESSES", "MEMORY", "CONTAIN"}}
	for _, row := range rows {
		table = append(table, []string{
			text.Printable(row.Name), cmp.Or(text.Printable(row.Scope), "-"), string(row.State), fmt.Sprint(row.PID),
			fmt.Sprint(row.LauncherPID), formatAge(time.Duration(row.Age * float64(time.Second))),
			fmt.Sprint(row.Processes), formatBytes(row.Memory), text.Printable(row.Contain),
		})
	}
	widths := make([]int, len(table[0]))
	for _, cells := range table {
		for i, cell := range cells {
			widths[i] = max(widths[i], utf8.RuneCountInString(cell))
		}
	}
	out := bufio.NewWriter(os.Stdout)
	for line, cells := range table {
		last := len(cells) - 1
		for i, cell := range cells[:last] {
			fmt.Fprintf(out, "%-*s  ", widths[i], cell)
		}
		fmt.Fprintln(out, cells[last])
		if line > 0 {
			drawTree(out, rows[line-1].Tree)
		}
	}
	return out.Flush()
}

// drawTree takes parents before their children.
func drawTree(out io.Writer, processes []processJSON) {
	const root = 0
	children, listed := map[int][]processJSON{}, map[int]bool{}
	for _, process := range processes {
		parent := root
		if listed[process.PPID] {
			parent = process.PPID
		}
		children[parent] = append(children[parent], process)
		listed[process.PID] = true
	}
	var draw func(parent int, indent string)
	draw = func(parent int, indent string) {
		for i, process := range children[parent] {
			branch, below := "├─ ", "│  "
			if i == len(children[parent])-1 {
				branch, below = "└─ ", "   "
			}
			fmt.Fprintf(out, "%s%s%s (%d) %s\n", indent, branch, text.Printable(process.Comm), process.PID, formatBytes(process.Memory))
			draw(process.PID, indent+below)
		}
	}
	draw(root, "")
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
