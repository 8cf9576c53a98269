package runs

import (
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"github.com/diewith/diewith/internal/end/drive"
	"github.com/diewith/diewith/internal/end/result"
	"github.com/diewith/diewith/internal/end/tree"
	"github.com/diewith/diewith/internal/sys/proc"
)

// DefaultGrace is a sweep's time from SIGTERM to SIGKILL.
const DefaultGrace = 2 * time.Second

// Result is what became of one run. In a preview, Ended counts what would be.
type Result struct {
	*Run
	result.Aftermath
	// Ancestors are this process's own, and were left alone.
	Ancestors result.Names
	// Unsure may have been the run's, but their marker cannot be read.
	Unsure result.Names
	// Job is the root of the one job that was ended. It is zero for a whole run.
	Job proc.Info
}

// Preview says what End would do, and changes nothing.
func Preview(survey *Survey) []Result {
	var results []Result
	for i, run := range slices.Concat(survey.Runs, survey.Dead) {
		live := run.Ender.Preview().Live
		r := Result{Run: run, Aftermath: run.Ender.Aftermath(), Unsure: survey.Unsure(run)}
		r.Ended.Count = live
		r.Ancestors = tree.NamesOf(slices.DeleteFunc(slices.Clone(run.Shielded), func(m *tree.Member) bool { return m.PID() == os.Getpid() }))
		if i < len(survey.Runs) || r.Doubtful.Count+r.Unsure.Count > 0 {
			results = append(results, r)
		}
	}
	return results
}

// End ends all of the survey's Runs in parallel, and removes the records of what
// is gone. A done ctx cuts the grace period short.
func End(ctx context.Context, survey *Survey, grace time.Duration) ([]Result, error) {
	results := Preview(survey)
	trees := make([]drive.Tree, len(survey.Runs))
	for i, run := range survey.Runs {
		trees[i] = run.Tree()
	}
	driveAll(ctx, grace, survey, trees)
	return conclude(survey, results)
}

func driveAll(ctx context.Context, grace time.Duration, survey *Survey, trees []drive.Tree) {
	if len(trees) > 0 {
		drive.End(ctx, grace, survey.Snapshot, trees...)
	}
}

// conclude turns a preview into what happened, and removes the records of what
// is gone.
func conclude(survey *Survey, results []Result) ([]Result, error) {
	var err error
	for i := range results {
		r := &results[i]
		after := r.Ender.Aftermath()
		r.Killed, r.Left = after.Killed, r.Ender.Survivors()
		r.Spared, r.InUse = after.Spared, after.InUse
		r.Ended.Count = max(max(r.Ended.Count, after.Ended.Count)-r.Left.Count, 0)
		if r.Left.Count == 0 && len(r.Shielded) == 0 {
			err = errors.Join(err, survey.Forget(r.Run))
		}
	}
	return results, errors.Join(err, survey.Prune())
}
