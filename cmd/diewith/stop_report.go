//go:build linux || darwin || freebsd || openbsd || netbsd

package main

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/diewith/diewith/internal/end/result"
	"github.com/diewith/diewith/internal/format/display"
	"github.com/diewith/diewith/internal/format/flags"
	"github.com/diewith/diewith/internal/format/text"
	"github.com/diewith/diewith/internal/survey/ending"
	"github.com/diewith/diewith/internal/sys/proc"
)

// exitSurvivors says that a process outlived its ending.
const exitSurvivors = 1

// graceFlag is --grace for each command that ends things.
func graceFlag(options *ending.Options) flag {
	parse := func(value string) (*time.Duration, error) {
		grace, err := flags.Grace(value)
		return &grace, err
	}
	return flag{Long: "grace", Value: "DURATION", Set: flags.Into(&options.Grace, parse), Help: "from SIGTERM to SIGKILL (default: the run's own, or 2s outside a run)"}
}

// stepJSON is what stop and sweep say of one target. The run's fields are empty for a
// target that is in no run.
type stepJSON struct {
	runJSON
	Kind        ending.Kind `json:"kind"`
	DryRun      bool        `json:"dry_run"`
	Gone        bool        `json:"gone"`
	Spared      int         `json:"spared"`
	Killed      []string    `json:"killed"`
	Left        []string    `json:"left"`
	Doubtful    []string    `json:"doubtful"`
	Ancestors   []string    `json:"ancestors"`
	Unsure      []string    `json:"unsure"`
	InUse       []string    `json:"in_use"`
	MeantToStay []string    `json:"meant_to_stay"`
	Unnamed     []string    `json:"unnamed"`
	JobPID      int         `json:"job_pid,omitempty"`
}

// printPlan shows each step with the command lines that would go, so that a person can tell
// what they are agreeing to.
func printPlan(file *os.File, steps []*ending.Step) {
	const mostLines, width = 10, 100
	for _, step := range steps {
		fmt.Fprintln(file, step)
		for _, process := range step.Goes[:min(len(step.Goes), mostLines)] {
			args, _ := proc.Args(process.PID)
			line := cmp.Or(strings.Join(text.HideSecretArgs(args), " "), process.Name)
			fmt.Fprintf(file, "%9d  %s\n", process.PID, display.Shorten(text.Printable(line), width))
		}
		if more := len(step.Goes) - mostLines; more > 0 {
			fmt.Fprintf(file, "%9s  and %d more\n", "", more)
		}
	}
}

// printSteps prints a plan, or what came of it.
func printSteps(steps []*ending.Step, asJSON, dryRun bool) error {
	if !asJSON && dryRun {
		printPlan(os.Stdout, steps)
		return nil
	}
	if !asJSON {
		for _, step := range steps {
			fmt.Println(step)
		}
		return nil
	}
	list := func(names result.Names) []string { return append([]string{}, names.First...) }
	rows := make([]stepJSON, len(steps))
	for i, step := range steps {
		rows[i] = stepJSON{
			Kind: step.Kind, DryRun: dryRun, Gone: step.Gone, Spared: step.Spared.Count, Killed: list(step.Killed), Left: list(step.Left),
			Doubtful: list(step.Doubtful), Ancestors: list(step.Ancestors), Unsure: list(step.Unsure), InUse: list(step.InUse), MeantToStay: list(step.MeantToStay),
			Unnamed: list(step.Unnamed),
		}
		rows[i].Processes = step.Ended.Count
		if step.Run != nil {
			rows[i].runJSON = describeRun(step.Run, step.Ended.Count)
		}
		if step.Kind != ending.Run {
			rows[i].JobPID = step.Processes[0].PID
		}
	}
	return printJSON(rows)
}
