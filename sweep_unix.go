//go:build linux || darwin || freebsd || openbsd || netbsd

package diewith

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/diewith/diewith/internal/format/ledger"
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
	ended, err := end(ctx, survey, runs.DefaultGrace)
	return ended, errors.Join(err, errors.Join(survey.Skipped...), survey.Refused)
}

// sweepWatcher ends whatever is left of the run that our child with this PID
// was the watcher of.
func sweepWatcher(ctx context.Context, pid int, grace time.Duration) error {
	survey, err := runs.Take(func(record *ledger.Record) bool {
		return record.Front.PID == pid && record.Launcher.PID == os.Getpid() && record.Front.Gone()
	})
	if err != nil {
		return nil //nolint:nilerr // with no process table there are no records
	}
	_, err = end(ctx, survey, grace)
	return err
}

func end(ctx context.Context, survey *runs.Survey, grace time.Duration) ([]Run, error) {
	results, err := runs.End(ctx, survey, grace)
	var ended []Run
	for _, result := range results {
		if result.Ended.Count > 0 {
			ended = append(ended, Run{Name: result.Name, Scope: result.Scope, PID: result.Front.PID})
		}
		if result.Left.Count > 0 {
			err = errors.Join(err, fmt.Errorf("diewith: %q left %q", result.Name, result.Left.String()))
		}
		if result.Doubtful.Count > 0 {
			err = errors.Join(err, fmt.Errorf("diewith: %q left %q alone, as they may be strangers", result.Name, result.Doubtful.String()))
		}
	}
	return ended, err
}
