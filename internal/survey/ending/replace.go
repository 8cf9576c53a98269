package ending

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/diewith/diewith/internal/format/ledger"
	"github.com/diewith/diewith/internal/survey/runs"
)

// ErrReplaced says that a later run with the same name is starting or running.
var ErrReplaced = errors.New("--replace: a later run of that name has taken this one's place, so the command was not started")

// Replace stops the earlier runs with the name, scope and working directory of
// own, and returns when they are gone.
//
// It needs no lock. Every run is on record before it looks for others, so of any
// two at least one sees the other, and both agree on which is the later.
func Replace(own *ledger.Record) error {
	rivals := func() (*runs.Survey, error) {
		survey, err := runs.Take(func(r *ledger.Record) bool {
			return r.ID != own.ID && r.Name == own.Name && r.Scope == own.Scope && r.Directory == own.Directory
		})
		if err != nil {
			return nil, err
		}
		// A run that we are inside of is no rival.
		survey.Runs = slices.DeleteFunc(survey.Runs, func(run *runs.Run) bool { return run.HoldsUs() })
		if slices.ContainsFunc(survey.Runs, func(run *runs.Run) bool { return run.State == runs.Active && run.CompareAge(own) > 0 }) {
			return nil, ErrReplaced
		}
		return survey, nil
	}
	survey, err := rivals()
	if err != nil || len(survey.Runs) == 0 {
		return err
	}
	results, _ := End(context.Background(), Options{Runs: survey}, OfSweep(survey)...) // a record that stays is no reason not to start
	for _, r := range results {
		if r.Left.Count > 0 {
			return fmt.Errorf("--replace could not end %s, so the command was not started; end that first", r.Left.String())
		}
	}
	_, err = rivals() // a later one may have come while we waited
	return err
}
