//go:build linux || darwin || freebsd || openbsd || netbsd

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/diewith/diewith/internal/format/flags"
	"github.com/diewith/diewith/internal/survey/runs"
	"github.com/diewith/diewith/internal/sys/inspect"
	"github.com/diewith/diewith/internal/sys/spawn"
)

type stopOptions struct {
	only   filter
	ports  []int
	asJSON bool
	// grace is nil for each run's own.
	grace *time.Duration
}

func stopCommand() *command {
	o := &stopOptions{}
	parseGrace := func(value string) (*time.Duration, error) {
		grace, err := flags.Grace(value)
		return &grace, err
	}
	c := &command{
		usage: "diewith stop [flags] RUN...",
		about: "End exactly these runs, each with its own grace period, and return when they are gone.\n" +
			"A RUN is an ID from diewith ps or the start of one, a name that only one run has, or a PID.",
		flags: append(o.only.flags(),
			flag{Long: "port", Value: "N", Set: flags.Onto(&o.ports, parsePort), Help: "the run that listens on this port (repeatable)"},
			flag{Long: "grace", Value: "DURATION", Set: flags.Into(&o.grace, parseGrace), Help: "a limit on each run's own grace period"},
			flags.Switch("json", "print JSON", &o.asJSON)),
	}
	c.run = c.withOperands(func(words []string) (int, error) {
		switch {
		case slices.Contains(words, ""):
			return 0, usagef("an empty argument names no run; diewith ps lists them")
		case len(words)+len(o.ports) == 0 && o.only == (filter{}):
			return 0, usagef("say which run to stop: an ID from diewith ps, a name, a PID or --port N")
		}
		return o.run(words)
	})
	return c
}

// wish is one argument of stop, and the runs that it can mean.
type wish struct {
	what    string
	matches []*runs.Run
	// remedy is what to try if nothing matches.
	remedy string
}

func (o *stopOptions) wishes(survey *runs.Survey, words []string) (wishes []wish, _ error) {
	for _, word := range words {
		wishes = append(wishes, wish{what: fmt.Sprintf("%q", word), matches: survey.Matching(word)})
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
			fmt.Sprintf("port %d", port), survey.Holding(holders), fmt.Sprintf("; diewith orphans --port %d says who holds it", port),
		})
	}
	if len(wishes) == 0 {
		wishes = []wish{{what: "that filter", matches: survey.Runs}}
	}
	return wishes, nil
}

func (o *stopOptions) run(words []string) (int, error) {
	survey, err := o.only.survey()
	if err != nil {
		return spawn.ExitFailure, err
	}
	wishes, err := o.wishes(survey, words)
	if err != nil {
		return spawn.ExitFailure, err
	}
	chosen, certain := choose(wishes, survey.Runs)
	if !certain {
		return exitNotEnded, errors.Join(survey.Refused, errors.New("nothing was stopped"))
	}
	survey.Runs, survey.Dead = chosen, nil
	var results []runs.Result
	if o.grace == nil {
		results, err = runs.Stop(context.Background(), survey)
	} else {
		results, err = runs.End(context.Background(), survey, *o.grace)
	}
	complain(0, survey.Refused)
	if err = errors.Join(err, printEnded("stop", results, o.asJSON, false)); err != nil {
		return spawn.ExitFailure, err
	}
	if slices.ContainsFunc(results, func(r runs.Result) bool { return r.Left.Count+r.Ancestors.Count > 0 }) {
		return exitSurvivors, nil
	}
	return 0, nil
}

// choose is certain only if every wish means one run. It explains the others.
func choose(wishes []wish, all []*runs.Run) (chosen []*runs.Run, certain bool) {
	certain = true
	for _, w := range wishes {
		candidates := w.matches
		switch len(w.matches) {
		case 1:
			if !slices.Contains(chosen, w.matches[0]) {
				chosen = append(chosen, w.matches[0])
			}
			continue
		case 0:
			complain(0, fmt.Errorf("no run matches %s%s", w.what, w.remedy))
			candidates, all = all, nil // they are listed once
		default:
			complain(0, fmt.Errorf("%d runs match %s; choose by ID", len(w.matches), w.what))
		}
		if certain = false; len(candidates) > 0 {
			_ = printRuns(os.Stderr, psRows(candidates, false)) // there is nowhere else to say so
		}
	}
	return chosen, certain
}
