package overview

import (
	"errors"

	"github.com/diewith/diewith/internal/survey/ending"
	"github.com/diewith/diewith/internal/survey/orphans"
)

// PlanEnding looks afresh at a part, and signals nothing.
func PlanEnding(part *Part) (*ending.Plan, error) {
	target, err := part.target()
	if err != nil {
		return nil, err
	}
	plan, err := ending.Prepare(ending.Options{}, target)
	switch {
	case err != nil:
		return nil, err
	case plan.Steps[0].Gone:
		return nil, errGone
	case part.Kind == Run && plan.Steps[0].Run.HoldsUs():
		return nil, errHoldsUs
	}
	return plan, nil
}

var (
	errGone    = errors.New("it has gone")
	errHoldsUs = errors.New("this screen runs inside it")
)

func (p *Part) target() (ending.Target, error) {
	if p.Kind == Run {
		return ending.OfRun(p.Run), nil
	}
	root := p.Own[0]
	if root.Gone() {
		return ending.Target{}, errGone
	}
	if p.Kind == Job {
		job := p.Run.JobOf(root.PID)
		if len(job) == 0 {
			return ending.Target{}, errHoldsUs
		}
		return ending.Target{Kind: ending.Job, RunID: p.Run.ID, Processes: job}, nil
	}
	survey, err := orphans.Take(orphans.Request{PIDs: []int{root.PID}})
	if err != nil {
		return ending.Target{}, err
	}
	if len(survey.Chosen()) == 0 {
		return ending.Target{}, errors.New("it is no longer a leftover")
	}
	return survey.Targets(survey.Chosen()...)[0], nil
}
