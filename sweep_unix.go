//go:build linux || darwin || freebsd || openbsd || netbsd

package diewith

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/diewith/diewith/internal/format/ledger"
	"github.com/diewith/diewith/internal/survey/ending"
	"github.com/diewith/diewith/internal/survey/runs"
)

func sweepScopes(ctx context.Context, scopes []string) ([]Run, error) {
	survey, err := runs.Take(func(record *ledger.Record) bool {
		return len(scopes) == 0 || slices.Contains(scopes, record.Scope)
	})
	if err != nil {
		return nil, fmt.Errorf("diewith: %w", err)
	}
	survey.KeepOrphaned()
	ended, err := end(ctx, survey)
	return ended, errors.Join(err, errors.Join(survey.Skipped...), survey.Refused)
}

// sweepWatcher ends whatever is left of the run that our child with this PID
// was the watcher of.
func sweepWatcher(ctx context.Context, pid int) error {
	survey, err := runs.Take(func(record *ledger.Record) bool {
		return record.Front.PID == pid && record.Launcher.PID == os.Getpid() && record.Front.Gone()
	})
	if err != nil {
		return nil //nolint:nilerr // with no process table there are no records
	}
	_, err = end(ctx, survey)
	return err
}

func end(ctx context.Context, survey *runs.Survey) ([]Run, error) {
	steps, err := ending.End(ctx, ending.Options{Runs: survey}, ending.OfSweep(survey)...)
	var ended []Run
	for _, step := range steps {
		if step.Ended.Count > 0 {
			ended = append(ended, Run{Name: step.Run.Name, Scope: step.Run.Scope, PID: step.Run.Front.PID})
		}
		if step.Left.Count > 0 {
			err = errors.Join(err, fmt.Errorf("diewith: %q left %q", step.Run.Name, step.Left.String()))
		}
		if step.Doubtful.Count > 0 {
			err = errors.Join(err, fmt.Errorf("diewith: %q left %q alone, as they may be strangers", step.Run.Name, step.Doubtful.String()))
		}
	}
	return ended, err
}
