//go:build linux || darwin || freebsd || openbsd || netbsd

package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/diewith/diewith/internal/format/flags"
	"github.com/diewith/diewith/internal/format/ledger"
	"github.com/diewith/diewith/internal/survey/ending"
	"github.com/diewith/diewith/internal/survey/runs"
)

type sweepOptions struct {
	only                        filter
	active, all, dryRun, asJSON bool
	ending                      ending.Options
}

func sweepCommand() *command {
	o := &sweepOptions{ending: ending.Options{Caller: "sweep"}}
	return &command{
		usage: "diewith sweep [flags]",
		about: "End this user's orphaned trees, all at once. Exit 1 if a process survives.",
		flags: append(o.only.flags(),
			flags.Switch("active", "end live runs too; needs a filter or --all", &o.active),
			flags.Switch("all", "allow --active with no filter, or a name that several launchers use", &o.all),
			flags.Switch("dry-run", "say what would be ended, and change nothing", &o.dryRun),
			graceFlag(&o.ending),
			flags.Switch("json", "print JSON", &o.asJSON)),
		run: o.run,
	}
}

func (o *sweepOptions) run([]string) (code int, _ error) {
	if o.active && !o.all && o.only == (filter{}) {
		return 0, usagef("--active would end every live run; add --name, --scope or --launcher, or --all if you mean that")
	}
	survey, err := o.only.survey()
	if err != nil {
		return 0, err
	}
	if !o.active {
		survey.KeepOrphaned()
	}
	if launchers := liveLaunchers(survey.Runs); o.only.name != nil && len(launchers) > 1 && !o.all {
		return 0, usagef("%q names live runs of %d launchers %v; add --launcher PID, or --all to end them all",
			*o.only.name, len(launchers), launchers)
	}
	o.ending.Runs = survey
	plan, err := ending.Prepare(o.ending, ending.OfSweep(survey)...)
	if err != nil {
		return 0, err
	}
	if !o.dryRun {
		err = plan.CarryOut(context.Background())
	}
	if len(plan.Steps) == 0 && !o.asJSON {
		fmt.Println("nothing to sweep")
		fmt.Println("To look for leftovers that diewith did not start: diewith orphans")
	}
	err = errors.Join(err, printSteps(plan.Steps, o.asJSON, o.dryRun), survey.Refused)
	if slices.ContainsFunc(plan.Steps, func(step *ending.Step) bool { return step.Left.Count > 0 }) {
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
