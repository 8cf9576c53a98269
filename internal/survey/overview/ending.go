package overview

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/diewith/diewith/internal/survey/choose"
	"github.com/diewith/diewith/internal/survey/ending"
	"github.com/diewith/diewith/internal/survey/orphans"
	"github.com/diewith/diewith/internal/survey/runs"
	"github.com/diewith/diewith/internal/sys/proc"
)

// PlanEnding looks afresh at some parts, and signals nothing. The map has the part that
// each step is for. A part that goes with another has no step.
func PlanEnding(parts ...*Part) (*ending.Plan, map[*ending.Step]*Part, error) {
	survey, err := runs.Take(runs.All)
	if err != nil {
		return nil, nil, err
	}
	targets := make([]ending.Target, len(parts))
	for i, part := range parts {
		if targets[i], err = part.target(survey); err != nil {
			return nil, nil, fmt.Errorf("%s: %w", part, err)
		}
	}
	plan, err := ending.Prepare(ending.Options{Caller: "screen", Runs: survey}, targets...)
	if err != nil {
		return nil, nil, err
	}
	partOf := map[*ending.Step]*Part{}
	for _, step := range plan.Steps {
		partOf[step] = parts[slices.IndexFunc(targets, func(t ending.Target) bool {
			return t.Kind == step.Kind && t.RunID == step.RunID && (t.Kind == ending.Run || t.Processes[0] == step.Processes[0])
		})]
	}
	return plan, partOf, nil
}

func (p *Part) target(survey *runs.Survey) (ending.Target, error) {
	switch {
	case p.holdsUs():
		return ending.Target{}, errors.New("this screen runs inside it")
	case p.Kind == Run:
		return ending.OfRun(p.Run), nil
	case p.Kind == Leftover:
		return p.leftoverTarget(survey)
	}
	living := slices.IndexFunc(p.Own, func(process proc.Info) bool { return !process.Gone() })
	if living < 0 {
		return ending.Target{Kind: ending.Job, Processes: p.Own}, nil
	}
	return choose.JobOf(survey, p.Own[living].Identity)
}

func (p *Part) holdsUs() bool {
	if p.Kind == Run {
		return p.Run.HoldsUs()
	}
	return p.job != nil && slices.ContainsFunc(p.job.All(), func(process proc.Info) bool { return process.PID == os.Getpid() })
}

// leftoverTarget judges the leftover again, as what the screen shows may be some seconds old.
func (p *Part) leftoverTarget(ledger *runs.Survey) (ending.Target, error) {
	if p.Own[0].Gone() {
		return ending.Target{Kind: ending.Leftover, Processes: p.Own}, nil
	}
	survey, err := orphans.In(ledger, orphans.Request{PIDs: []int{p.PID()}})
	if err != nil {
		return ending.Target{}, err
	}
	if len(survey.Chosen()) == 0 {
		return ending.Target{}, errors.New("it is no longer a leftover")
	}
	return survey.Targets(survey.Chosen()...)[0], nil
}
