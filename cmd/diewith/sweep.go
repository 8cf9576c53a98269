//go:build linux || darwin || freebsd || openbsd || netbsd

package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/diewith/diewith/internal/end/result"
	"github.com/diewith/diewith/internal/format/flags"
	"github.com/diewith/diewith/internal/format/ledger"
	"github.com/diewith/diewith/internal/format/text"
	"github.com/diewith/diewith/internal/survey/runs"
	"github.com/diewith/diewith/internal/sys/spawn"
)

const exitSurvivors = 1

type sweepOptions struct {
	only                        filter
	active, all, dryRun, asJSON bool
	grace                       time.Duration
}

type sweptJSON struct {
	runJSON
	DryRun    bool     `json:"dry_run"`
	Spared    int      `json:"spared"`
	Killed    []string `json:"killed"`
	Left      []string `json:"left"`
	Doubtful  []string `json:"doubtful"`
	Ancestors []string `json:"ancestors"`
	Unsure    []string `json:"unsure"`
	InUse     []string `json:"in_use"`
	JobPID    int      `json:"job_pid,omitempty"`
}

func sweepCommand() *command {
	o := &sweepOptions{grace: runs.DefaultGrace}
	return &command{
		usage: "diewith sweep [flags]",
		about: "End this user's orphaned trees, all at once. Exit 1 if a process survives.",
		flags: append(o.only.flags(),
			flags.Switch("active", "end live runs too; needs a filter or --all", &o.active),
			flags.Switch("all", "allow --active with no filter, or a name that several launchers use", &o.all),
			flags.Switch("dry-run", "say what would be ended, and change nothing", &o.dryRun),
			flag{Long: "grace", Value: "DURATION", Set: flags.Into(&o.grace, flags.Grace), Help: "from SIGTERM to SIGKILL (default 2s)"},
			flags.Switch("json", "print JSON", &o.asJSON)),
		run: func(rest []string) (int, error) {
			if err := noArguments("sweep", rest); err != nil {
				return 0, err
			}
			return o.run()
		},
	}
}

func (o *sweepOptions) run() (code int, _ error) {
	if o.active && !o.all && o.only == (filter{}) {
		return 0, usagef("--active would end every live run; add --name, --scope or --launcher, or --all if you mean that")
	}
	survey, err := o.only.survey()
	if err != nil {
		return spawn.ExitFailure, err
	}
	if !o.active {
		survey.KeepOrphaned()
	}
	if launchers := liveLaunchers(survey.Runs); o.only.name != nil && len(launchers) > 1 && !o.all {
		return 0, usagef("%q names live runs of %d launchers %v; add --launcher PID, or --all to end them all",
			*o.only.name, len(launchers), launchers)
	}
	var results []runs.Result
	if o.dryRun {
		results = runs.Preview(survey)
	} else {
		results, err = runs.End(context.Background(), survey, o.grace)
	}
	if err = errors.Join(err, printEnded("sweep", results, o.asJSON, o.dryRun), survey.Refused); err != nil {
		code = spawn.ExitFailure
	}
	if slices.ContainsFunc(results, func(r runs.Result) bool { return r.Left.Count > 0 }) {
		code = exitSurvivors
	}
	return code, err
}

func liveLaunchers(found []*runs.Run) (pids []int) {
	seen := map[ledger.Process]bool{}
	for _, run := range found {
		if run.State == runs.Active && !seen[run.Launcher] {
			seen[run.Launcher] = true
			pids = append(pids, run.Launcher.PID)
		}
	}
	return pids
}

func printEnded(subcommand string, results []runs.Result, asJSON, dryRun bool) error {
	if asJSON {
		list := func(names result.Names) []string { return append([]string{}, names.First...) }
		rows := make([]sweptJSON, 0, len(results))
		for _, r := range results {
			rows = append(rows, sweptJSON{
				describeRun(r.Run, r.Ended.Count), dryRun, r.Spared.Count, list(r.Killed), list(r.Left), list(r.Doubtful), list(r.Ancestors), list(r.Unsure),
				list(r.InUse), r.Job.PID,
			})
		}
		return printJSON(rows)
	}
	if len(results) == 0 {
		fmt.Println("nothing to sweep")
		fmt.Println("To look for leftovers that diewith did not start: diewith orphans")
	}
	for _, r := range results {
		verb, name := "ended", r.Name
		if dryRun {
			verb = "would end"
		}
		if r.Scope != "" {
			name += " in " + r.Scope
		}
		line := fmt.Sprintf("%s %s (%s, pid %d): %s", verb, name, r.State, r.Spawn.Command.PID, text.Count(r.Ended.Count))
		if r.Job.PID != 0 {
			line = fmt.Sprintf("ended the job %s (pid %d) in %s: %s", r.Job.Name, r.Job.PID, name, text.Count(r.Ended.Count))
		} else if r.Sleep != nil && r.Sleep.Asleep && r.Ended.Count == 0 {
			line = fmt.Sprintf("%s %s, whose server was asleep", verb, name)
		}
		line += r.Clauses()
		if r.Ancestors.Count > 0 {
			line += "; left alone, as this " + subcommand + " descends from them: " + r.Ancestors.String()
		}
		if r.Unsure.Count > 0 {
			line += "; cannot be sure whether these were its daemons, as they hide their environment, so left them: " + r.Unsure.String()
		}
		fmt.Println(text.Printable(line))
	}
	return nil
}
