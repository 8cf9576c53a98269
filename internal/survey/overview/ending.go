package overview

import (
	"context"
	"errors"
	"slices"

	"github.com/diewith/diewith/internal/end/result"
	"github.com/diewith/diewith/internal/end/stop"
	"github.com/diewith/diewith/internal/end/tree"
	"github.com/diewith/diewith/internal/survey/orphans"
	"github.com/diewith/diewith/internal/survey/runs"
	"github.com/diewith/diewith/internal/sys/proc"
)

// Ending is the plan to end one part, as diewith stop or orphans --end would.
type Ending struct {
	// Processes is what will go, parents first.
	Processes []proc.Info
	// End returns when they are gone, or nothing more can be done.
	End func(context.Context) (result.Aftermath, error)
}

var (
	errGone    = errors.New("it has gone")
	errHoldsUs = errors.New("this screen runs inside it")
)

// PlanEnding looks afresh at a part, and signals nothing.
func PlanEnding(part *Part) (Ending, error) {
	if part.Kind == Leftover {
		return planLeftover(part.Own[0].Identity)
	}
	survey, err := runs.Take(runs.All)
	if err != nil {
		return Ending{}, err
	}
	survey.Runs, survey.Dead = slices.DeleteFunc(survey.Runs, func(run *runs.Run) bool { return run.ID != part.Run.ID }), nil
	switch {
	case len(survey.Runs) == 0:
		return Ending{}, errGone
	case part.Kind == Job:
		return planJob(survey, part.Own[0].Identity)
	case survey.Runs[0].HoldsUs():
		return Ending{}, errHoldsUs
	}
	ending := Ending{End: func(ctx context.Context) (result.Aftermath, error) {
		results, err := runs.Stop(ctx, survey)
		return results[0].Aftermath, err
	}}
	survey.Runs[0].Ender.Each(func(member *tree.Member) { ending.Processes = append(ending.Processes, member.Info()) })
	if proxy, found := survey.Runs[0].Proxy(); found {
		ending.Processes = slices.Insert(ending.Processes, 0, proxy)
	}
	return ending, nil
}

func planJob(survey *runs.Survey, root proc.Identity) (Ending, error) {
	if root.Gone() {
		return Ending{}, errGone
	}
	chosen := survey.Runs[0].JobsOf(root.PID)
	if len(chosen) == 0 {
		return Ending{}, errHoldsUs
	}
	return Ending{chosen[0].Processes, func(ctx context.Context) (result.Aftermath, error) {
		return runs.StopJobs(ctx, survey, chosen, stop.Forever)[0].Aftermath, nil
	}}, nil
}

func planLeftover(root proc.Identity) (Ending, error) {
	request := orphans.Request{PIDs: []int{root.PID}}
	agreed, err := orphans.Take(request)
	switch {
	case err != nil:
		return Ending{}, err
	case root.Gone():
		return Ending{}, errGone
	case len(agreed.Chosen()) == 0:
		return Ending{}, errors.New("it is no longer a leftover")
	}
	return Ending{agreed.Chosen()[0].Members, func(ctx context.Context) (result.Aftermath, error) {
		// The answer may have taken minutes.
		survey, err := orphans.Take(request)
		if err != nil {
			return result.Aftermath{}, err
		}
		if survey.Narrow(agreed); len(survey.Chosen()) == 0 {
			return result.Aftermath{}, errors.New("it exited or came into use meanwhile")
		}
		outcomes, err := survey.End(ctx, runs.DefaultGrace)
		return outcomes[survey.Chosen()[0]], err
	}}, nil
}
