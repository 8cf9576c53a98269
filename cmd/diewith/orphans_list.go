//go:build linux || darwin || freebsd || openbsd || netbsd

package main

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/diewith/diewith/internal/format/display"
	"github.com/diewith/diewith/internal/format/text"
	"github.com/diewith/diewith/internal/survey/ending"
	"github.com/diewith/diewith/internal/survey/orphans"
	"github.com/diewith/diewith/internal/survey/overview"
	"github.com/diewith/diewith/internal/sys/proc"
	"github.com/diewith/diewith/internal/sys/usage"
)

type orphanRow struct {
	PID       int           `json:"pid"`
	ParentPID int           `json:"parent_pid"`
	State     orphans.State `json:"state"`
	Reasons   []string      `json:"reasons"`
	Ports     []int         `json:"ports"`
	Processes int           `json:"processes"`
	Resident  uint64        `json:"memory_bytes"`
	Memory    uint64        `json:"footprint_bytes"`
	CPU       float64       `json:"cpu_seconds"`
	Age       float64       `json:"age_seconds"`
	Directory string        `json:"cwd"`
	Command   string        `json:"command"`
	RunID     string        `json:"run_id,omitempty"`
	Ended     bool          `json:"ended"`
	Killed    []string      `json:"killed,omitempty"`
	Left      []string      `json:"left,omitempty"`

	tree *orphans.Tree
}

// refusal says why --end leaves a tree that was asked for.
func (r *orphanRow) refusal() string {
	if r.State != orphans.InUse {
		return "it was not in the list that you agreed to"
	}
	return strings.TrimSuffix("it is in use: "+r.Reasons[0]+". "+r.tree.Remedy, ". ")
}

// orphanList is the leftovers that were found, with all that is shown of them, read before any signal.
type orphanList struct {
	findings *orphans.Findings
	request  orphans.Request
	rows     []*orphanRow
}

func newOrphanList(findings *orphans.Findings, request orphans.Request) *orphanList {
	list, now := &orphanList{findings, request, make([]*orphanRow, len(findings.Trees))}, proc.Now()
	proc.InParallel(len(list.rows), func(i int) { list.rows[i] = describeLeftover(findings.Trees[i], now) })
	return list
}

func describeLeftover(tree *orphans.Tree, now proc.Mark) *orphanRow {
	root := tree.Root()
	row := &orphanRow{
		PID: root.PID, ParentPID: root.PPID, State: tree.State, Ports: tree.Ports,
		Processes: len(tree.Members), Age: now.Age(root.Identity).Seconds(), RunID: tree.RunID, tree: tree,
		Directory: text.HideSecrets(tree.Directory), Command: cmp.Or(overview.CommandLine(root.Identity), text.HideSecrets(root.Name)),
	}
	for _, reason := range tree.Reasons {
		row.Reasons = append(row.Reasons, text.HideSecrets(reason))
	}
	var cpu time.Duration
	for _, member := range tree.Members {
		share, resident := usage.ShareAndResident(member.PID)
		row.Memory, row.Resident, cpu = row.Memory+share, row.Resident+resident, cpu+usage.CPU(member.PID)
	}
	row.CPU = cpu.Round(time.Millisecond).Seconds()
	return row
}

func (l *orphanList) where(keep func(*orphanRow) bool) []*orphanRow {
	return slices.DeleteFunc(slices.Clone(l.rows), func(row *orphanRow) bool { return !keep(row) })
}

func (l *orphanList) chosen() []*orphanRow {
	return l.where(func(row *orphanRow) bool { return row.tree.Chosen })
}

func (l *orphanList) inState(state orphans.State) []*orphanRow {
	return l.where(func(row *orphanRow) bool { return row.State == state })
}

// warn says on stderr what the rows cannot show.
func (l *orphanList) warn() {
	complain(0, l.findings.Unread)
	if hidden := l.findings.Hidden; len(hidden) > 0 {
		const most = 10
		pids := display.Numbers(hidden[:min(len(hidden), most)], ", ")
		if len(hidden) > most {
			pids += ", ..."
		}
		complain(0, fmt.Errorf("cannot judge %s with hidden descriptors: PID %s", text.Count(len(hidden), "process"), pids))
	}
	for _, port := range l.findings.Unmatched {
		if len(port.Users) > 0 {
			complain(0, fmt.Errorf("port %d is held by user %s, in a process that is hidden from us or in another PID namespace; root may see it",
				port.Number, display.Numbers(port.Users, " and ")))
		} else if !port.Free {
			complain(0, fmt.Errorf("no process that we may examine holds port %d; root may see more", port.Number))
		}
	}
}

// printTable ends with a total and, if asked, with the next step.
func (l *orphanList) printTable(file *os.File, withNextStep bool) error {
	out, width := bufio.NewWriter(file), terminalWidth(file)
	for _, port := range l.findings.Unmatched {
		if port.Free {
			fmt.Fprintf(out, "nothing listens on port %d\n", port.Number)
		}
	}
	if len(l.rows) == 0 {
		if !l.request.Any() {
			fmt.Fprintln(out, "no orphans found")
		}
		l.printOmitted(out, width)
		return out.Flush()
	}
	t := display.Table{
		Titles:   []string{"PID", "STATE", "PORTS", "PROCESSES", "MEMORY", "CPU", "AGE", "COMMAND"},
		Optional: []string{"PROCESSES", "CPU", "AGE", "MEMORY", "PORTS"},
		Below: func(i int) []string {
			return display.Wrap(width, "    ", located(l.rows[i].Directory, strings.Join(l.rows[i].Reasons, "; ")))
		},
	}
	for _, row := range l.rows {
		t.Rows = append(t.Rows, []string{
			strconv.Itoa(row.PID), string(row.State), display.Numbers(row.Ports, ","), strconv.Itoa(row.Processes),
			display.Bytes(row.Memory), display.CPU(row.CPU), display.Seconds(row.Age), row.Command,
		})
	}
	t.Print(out, width)
	fmt.Fprintln(out)
	for _, state := range []orphans.State{orphans.Abandoned, orphans.Suspect, orphans.Detached, orphans.InUse} {
		if rows := l.inState(state); len(rows) > 0 {
			printWrapped(out, width, fmt.Sprintf("%s: %s", state, total(rows)))
		}
	}
	l.printOmitted(out, width)
	if withNextStep {
		for _, step := range l.nextSteps() {
			printWrapped(out, width, step)
		}
	}
	return out.Flush()
}

// located puts a directory, if it is known, before the reasons.
func located(directory, reasons string) string {
	if directory == "" {
		return reasons
	}
	return "in " + directory + ": " + reasons
}

func (l *orphanList) printOmitted(out io.Writer, width int) {
	if omitted := l.findings.Omitted; omitted > 0 {
		printWrapped(out, width, "not shown: "+text.Count(omitted, "detached tree")+"; to list them: diewith orphans --all")
	}
}

func total(rows []*orphanRow) string {
	processes, memory := 0, uint64(0)
	for _, row := range rows {
		processes, memory = processes+row.Processes, memory+row.Memory
	}
	return fmt.Sprintf("%s (%s, %s)", text.Count(len(rows), "tree"), text.Count(processes, "process"), display.Bytes(memory))
}

func (l *orphanList) nextSteps() (steps []string) {
	if l.request.Any() {
		var pids []int
		for _, row := range l.rows {
			if row.State != orphans.InUse {
				pids = append(pids, row.PID)
			} else if row.tree.Remedy != "" {
				steps = append(steps, row.tree.Remedy)
			}
		}
		if len(pids) > 0 {
			steps = append(steps, "To end what is not in use: diewith orphans --end "+display.Numbers(pids, " "))
		}
		return steps
	}
	if len(l.inState(orphans.Abandoned)) > 0 {
		steps = append(steps, "To end all that are abandoned: diewith orphans --end")
	}
	if len(l.inState(orphans.Suspect)) > 0 {
		steps = append(steps, "To end a suspect: diewith orphans --end PID", "To end all but those that are in use or meant to stay: diewith orphans --end --suspects")
	}
	if len(l.inState(orphans.Detached)) > 0 {
		steps = append(steps, "To end one that is detached: diewith orphans --end PID")
	}
	return steps
}

func (l *orphanList) record(plan *ending.Plan) {
	chosen := l.chosen()
	for i, step := range orphans.StepsOf(plan, l.findings.Chosen()) {
		if step != nil {
			chosen[i].Ended, chosen[i].Killed, chosen[i].Left = step.Left.Count == 0, step.Killed.First, step.Left.First
		}
	}
}

// printSuspectsLeft follows an ending that named nothing.
func (l *orphanList) printSuspectsLeft() {
	suspects := l.where(func(row *orphanRow) bool { return row.State == orphans.Suspect && !row.tree.Chosen })
	switch {
	case len(suspects) == 0 || l.request.Any():
	case l.request.Suspects:
		for _, row := range suspects {
			why := cmp.Or(row.tree.Wanted(), "it was not in the list that you agreed to")
			fmt.Println(text.Printable("left " + row.tree.Root().Describe() + ", as " + why))
		}
	default:
		fmt.Printf("left %s; to end them: diewith orphans --end --suspects\n", text.Count(len(suspects), "suspect"))
	}
}
