//go:build linux || darwin || freebsd || openbsd || netbsd

package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"time"

	"github.com/diewith/diewith/internal/format/flags"
	"github.com/diewith/diewith/internal/format/text"
	"github.com/diewith/diewith/internal/survey/runs"
	"github.com/diewith/diewith/internal/sys/inspect"
	"github.com/diewith/diewith/internal/sys/proc"
	"github.com/diewith/diewith/internal/sys/spawn"
)

type psRow struct {
	runJSON
	Age    float64 `json:"age_seconds"`
	Memory uint64  `json:"memory_bytes"`
	// CPU and Ports are nil where the system does not give them.
	CPU     *float64      `json:"cpu_seconds"`
	Ports   []int         `json:"ports"`
	Command string        `json:"command"`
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
		flags: append(only.flags(), flags.Switch("tree", "draw each tree", &withTree), flags.Switch("json", "print JSON", &asJSON)),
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
				err = printRuns(os.Stdout, rows)
			}
			if err = errors.Join(err, survey.Refused); err != nil {
				return spawn.ExitFailure, err
			}
			return 0, nil
		},
	}
}

func psRows(found []*runs.Run, withTree bool) []psRow {
	var inspector inspect.Inspector
	now, inspectable := proc.Now(), inspect.Check() == nil
	rows := make([]psRow, 0, len(found))
	for _, run := range found {
		row := psRow{
			runJSON: describeRun(run, len(run.Members)), Age: now.Age(proc.Identity(run.Keeper)).Seconds(),
			Command: commandLine(run.Leader().Identity), Contain: cmp.Or(run.Contain, "none"), Cgroup: run.Cgroup,
		}
		var cpu time.Duration
		for _, member := range run.Members {
			usage := inspect.UsageOf(member.PID())
			row.Memory, cpu = row.Memory+usage.Memory, cpu+usage.CPU
			if withTree {
				row.Tree = append(row.Tree, processJSON{member.PID(), member.Info().PPID, member.Info().Name, usage.Memory})
			}
		}
		if inspectable {
			row.CPU = new(cpu.Seconds())
			if sockets, err := inspector.Sockets(run.PIDs()...); err == nil {
				row.Ports = sockets.Ports()
			}
		}
		rows = append(rows, row)
	}
	return rows
}

func printRuns(file *os.File, rows []psRow) error {
	out, width := bufio.NewWriter(file), terminalWidth(file)
	t := table{
		titles:   []string{"ID", "NAME", "SCOPE", "STATE", "PID", "LAUNCHER", "AGE", "PROCESSES", "MEMORY", "CPU", "PORTS", "CONTAIN", "COMMAND"},
		optional: []string{"CONTAIN", "LAUNCHER", "PROCESSES", "SCOPE", "PID", "MEMORY", "AGE", "CPU"},
		below:    func(out io.Writer, i int) { drawTree(out, rows[i].Tree) },
	}
	for _, row := range rows {
		id, cpu, ports := row.ID, "?", "?"
		if width > 0 {
			id = id[:min(len(id), shortID)]
		}
		if row.CPU != nil {
			cpu = formatCPU(*row.CPU)
		}
		if row.Ports != nil {
			ports = joinNumbers(row.Ports, ",")
		}
		t.rows = append(t.rows, []string{
			id, row.Name, row.Scope, string(row.State), strconv.Itoa(row.PID), strconv.Itoa(row.LauncherPID), formatSeconds(row.Age),
			strconv.Itoa(row.Processes), formatBytes(row.Memory), cpu, ports, row.Contain, row.Command,
		})
	}
	t.print(out, width)
	return out.Flush()
}

// shortID is how much of an ID a terminal shows. stop takes any unique start.
const shortID = 8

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
