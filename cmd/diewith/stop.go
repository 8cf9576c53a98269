//go:build linux || darwin || freebsd || openbsd || netbsd

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/diewith/diewith/internal/format/flags"
	"github.com/diewith/diewith/internal/format/text"
	"github.com/diewith/diewith/internal/survey/choose"
	"github.com/diewith/diewith/internal/survey/ending"
	"github.com/diewith/diewith/internal/survey/runs"
	"github.com/diewith/diewith/internal/sys/spawn"
)

type stopOptions struct {
	among               filter
	request             choose.Request
	yes, dryRun, asJSON bool
	ending              ending.Options
}

func stopCommand() *command {
	o := &stopOptions{ending: ending.Options{Caller: "stop"}}
	return &command{
		usage: "diewith stop [flags] [RUN|PID]...", operands: amongFlags,
		about: "End runs and jobs, and return when they are gone.\n" +
			"A RUN is an ID from diewith ps, or a name that only one run has.\n" +
			"A PID or a port means its job, with the npm and sh that started it, wrapped or not.\n" +
			"For anything outside a run, the plan is shown and you are asked first.",
		flags: append(o.among.flags(),
			flag{Long: "port", Value: "N", Set: flags.Onto(&o.request.Ports, parsePort), Help: "the job that listens on this port (repeatable)"},
			flag{Long: "in", Value: "DIR", Set: flags.Onto(&o.request.Directories, parseDirectory), Help: "the jobs and leftovers that work in or under DIR, even a deleted one (repeatable)"},
			flag{Long: "older", Value: "DURATION", Set: flags.Into(&o.request.Older, flags.Duration), Help: "with --in, only those that started at least this long ago"},
			flags.Switch("only", "never end a whole run for a PID or a port", &o.request.OnlyJobs),
			flags.Switch("yes", "do not ask", &o.yes),
			flags.Switch("dry-run", "print the plan, and end nothing", &o.dryRun),
			graceFlag(&o.ending),
			flags.Switch("json", "print JSON", &o.asJSON)),
		run: o.run,
	}
}

// parseDirectory refuses an empty path, which an unset variable in a hook would give.
func parseDirectory(value string) (string, error) {
	if value == "" {
		return "", errors.New("an empty path names no directory; give . for this one")
	}
	return filepath.Abs(value)
}

func (o *stopOptions) checkRequest() error {
	r := o.request
	namesNothing := len(r.Words)+len(r.Ports)+len(r.Directories) == 0
	switch {
	case slices.Contains(r.Words, ""):
		return usagef("an empty argument names no run; diewith ps lists them")
	case r.Older != 0 && (len(r.Directories) == 0 || len(r.Words)+len(r.Ports) > 0):
		return usagef("--older narrows --in, and nothing else; for leftovers anywhere: diewith orphans --end --older DURATION")
	case namesNothing && r.OnlyJobs:
		return usagef("say which job to stop: a PID from diewith ps --tree, or --port N")
	case namesNothing && !r.OnlyRuns:
		return usagef("say which run or job to stop: an ID from diewith ps, a name, a PID, --port N or --in DIR")
	}
	for _, word := range r.Words {
		if _, err := flags.PID(word); err != nil && r.OnlyJobs {
			return usagef("%w; --only ends a job, and diewith ps --tree lists their PIDs", err)
		}
	}
	return nil
}

var errNothingStopped = errors.New("nothing was stopped")

func (o *stopOptions) run(words []string) (int, error) {
	o.request.Words, o.request.OnlyRuns = words, o.among != filter{}
	if err := o.checkRequest(); err != nil {
		return 0, err
	}
	survey, err := o.among.survey()
	if err != nil {
		return 0, err
	}
	choice, refusals := choose.Targets(survey, o.request)
	if len(refusals) > 0 {
		return explainRefusals(refusals, survey.Runs), errors.Join(survey.Refused, errNothingStopped)
	}
	o.ending.Runs = survey
	plan, err := ending.Prepare(o.ending, choice.Targets...)
	if err != nil {
		return 0, err
	}
	complain(0, survey.Refused)
	for _, passed := range choice.Passed {
		complain(0, errors.New(passed))
	}
	if len(plan.Steps) == 0 && !o.asJSON {
		fmt.Println("nothing to stop there")
		return 0, nil
	}
	if o.dryRun {
		return 0, printSteps(plan.Steps, o.asJSON, true)
	}
	if choice.NeedsConsent && !o.yes && len(plan.Steps) > 0 {
		printPlan(os.Stderr, plan.Steps)
		if terminalWidth(os.Stdin) == 0 {
			return 0, usagef("nothing was stopped, because there is no terminal to ask on; add --yes")
		}
		if !confirm(fmt.Sprintf("End %s?", text.Count(plan.Processes(), "process"))) {
			return exitNotEnded, errNothingStopped
		}
	}
	err = plan.CarryOut(context.Background())
	err = errors.Join(err, printSteps(plan.Steps, o.asJSON, false))
	if err == nil && slices.ContainsFunc(plan.Steps, func(step *ending.Step) bool { return step.Left.Count+step.Ancestors.Count > 0 }) {
		return exitSurvivors, nil
	}
	return 0, err
}

// explainRefusals prints each, with the runs to choose from, and returns the exit status.
func explainRefusals(refusals []error, all []*runs.Run) int {
	unlisted := all
	for _, refusal := range refusals {
		complain(0, refusal)
		unclear, isAboutRuns := errors.AsType[*choose.NoSingleRunError](refusal)
		if !isAboutRuns {
			continue
		}
		candidates := unclear.Matches
		if len(candidates) == 0 {
			candidates, unlisted = unlisted, nil
		}
		if len(candidates) > 0 {
			_ = printRuns(os.Stderr, candidates) // there is nowhere else to say so
		}
	}
	if errors.Is(errors.Join(refusals...), choose.ErrUnreadable) {
		return spawn.ExitFailure
	}
	return exitNotEnded
}
