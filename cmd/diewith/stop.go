//go:build linux || darwin || freebsd || openbsd || netbsd

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"

	"github.com/diewith/diewith/internal/format/flags"
	"github.com/diewith/diewith/internal/survey/ending"
	"github.com/diewith/diewith/internal/survey/runs"
	"github.com/diewith/diewith/internal/sys/inspect"
	"github.com/diewith/diewith/internal/sys/spawn"
)

type stopOptions struct {
	among           filter
	ports           []int
	onlyJob, asJSON bool
	ending          ending.Options
}

func stopCommand() *command {
	o := &stopOptions{ending: ending.Options{Caller: "stop"}}
	c := &command{
		usage: "diewith stop [flags] RUN...",
		about: "End exactly these runs, each with its own grace period, and return when they are gone.\n" +
			"A RUN is an ID from diewith ps or the start of one, a name that only one run has, or a PID.\n" +
			"Where a PID or a port is one job of a larger run, a terminal is asked which to end.\n" +
			"From inside that run, only the job is ended.",
		flags: append(o.among.flags(),
			flag{Long: "port", Value: "N", Set: flags.Onto(&o.ports, parsePort), Help: "the run that listens on this port (repeatable)"},
			flags.Switch("only", "end just the job that holds the PID or the port, and leave the rest of its run", &o.onlyJob),
			graceFlag(&o.ending),
			flags.Switch("json", "print JSON", &o.asJSON)),
	}
	c.run = c.withOperands(func(words []string) (int, error) {
		switch {
		case slices.Contains(words, ""):
			return 0, usagef("an empty argument names no run; diewith ps lists them")
		case len(words)+len(o.ports) == 0 && o.onlyJob:
			return 0, usagef("say which job to stop: a PID from diewith ps --tree, or --port N")
		case len(words)+len(o.ports) == 0 && o.among == (filter{}):
			return 0, usagef("say which run to stop: an ID from diewith ps, a name, a PID or --port N")
		}
		for _, word := range words {
			if _, err := flags.PID(word); err != nil && o.onlyJob {
				return 0, usagef("%w; --only ends a job, and diewith ps --tree lists their PIDs", err)
			}
		}
		return o.run(words)
	})
	return c
}

// wish is one argument of stop, and the runs that it can mean.
type wish struct {
	what    string
	matches []*runs.Run
	// pids are the processes that it names, if it does.
	pids []int
	// remedy is what to try if nothing matches.
	remedy string
}

func (o *stopOptions) wishes(survey *runs.Survey, words []string) (wishes []wish, _ error) {
	for _, word := range words {
		w := wish{what: fmt.Sprintf("%q", word), matches: survey.Matching(word)}
		pid, err := flags.PID(word)
		if o.onlyJob || err == nil && len(w.matches) == 1 && w.matches[0].Name != word && slices.Contains(w.matches[0].PIDs(), pid) {
			w = wish{"process " + strconv.Itoa(pid), survey.Holding([]int{pid}), []int{pid}, fmt.Sprintf("; diewith orphans %d says what it is", pid)}
		}
		wishes = append(wishes, w)
	}
	var (
		inspector inspect.Inspector
		members   []int
	)
	for _, run := range survey.Runs {
		members = append(members, run.PIDs()...)
	}
	for _, port := range o.ports {
		holders, err := inspector.Holding(port, members)
		if err != nil {
			return nil, fmt.Errorf("cannot tell who holds port %d: %w", port, err)
		}
		wishes = append(wishes, wish{
			fmt.Sprintf("port %d", port), survey.Holding(holders), holders, fmt.Sprintf("; diewith orphans --port %d says who holds it", port),
		})
	}
	if len(wishes) == 0 {
		wishes = []wish{{what: "that filter", matches: survey.Runs}}
	}
	return wishes, nil
}

func (o *stopOptions) run(words []string) (int, error) {
	survey, err := o.among.survey()
	if err != nil {
		return spawn.ExitFailure, err
	}
	wishes, err := o.wishes(survey, words)
	if err != nil {
		return spawn.ExitFailure, err
	}
	var targets []ending.Target
	met := unambiguous(wishes, survey.Runs)
	for _, w := range wishes {
		if met {
			found, err := w.targets(o.onlyJob)
			targets, met = append(targets, found...), complain(0, err) == 0 && err == nil
		}
	}
	if !met {
		return exitNotEnded, errors.Join(survey.Refused, errors.New("nothing was stopped"))
	}
	o.ending.Runs = survey
	steps, err := ending.End(context.Background(), o.ending, targets...)
	complain(0, survey.Refused)
	if err = errors.Join(err, printSteps(steps, o.asJSON, false)); err != nil {
		return spawn.ExitFailure, err
	}
	if slices.ContainsFunc(steps, func(step *ending.Step) bool { return step.Left.Count+step.Ancestors.Count > 0 }) {
		return exitSurvivors, nil
	}
	return 0, nil
}

// unambiguous reports whether every wish means one run. It explains the others.
func unambiguous(wishes []wish, all []*runs.Run) bool {
	certain, unlisted := true, all
	for _, w := range wishes {
		candidates := w.matches
		switch len(w.matches) {
		case 1:
			continue
		case 0:
			complain(0, fmt.Errorf("no run matches %s%s", w.what, w.remedy))
			candidates, unlisted = unlisted, nil
		default:
			complain(0, fmt.Errorf("%d runs match %s; choose by ID", len(w.matches), w.what))
		}
		if certain = false; len(candidates) > 0 {
			list := listRuns(all, func(run *runs.Run) bool { return slices.Contains(candidates, run) })
			_ = list.print(os.Stderr) // there is nowhere else to say so
		}
	}
	return certain
}
