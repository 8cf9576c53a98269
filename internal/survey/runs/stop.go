package runs

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/diewith/diewith/internal/end/drive"
	"github.com/diewith/diewith/internal/end/stop"
	"github.com/diewith/diewith/internal/end/tree"
	"github.com/diewith/diewith/internal/format/flags"
	"github.com/diewith/diewith/internal/sys/proc"
)

// Stop is End with no deadline of its own for a live run, whose diewith keeps the
// run's grace period. A run that has lost its diewith gets the one on its record.
func Stop(ctx context.Context, survey *Survey) ([]Result, error) {
	results := Preview(survey)
	var watched, keepers []drive.Tree
	unwatched := map[time.Duration][]drive.Tree{}
	for _, run := range survey.Runs {
		t := run.Tree()
		if t.Keeper == nil || t.Keeper() == nil {
			grace := run.recordedGrace()
			unwatched[grace] = append(unwatched[grace], t)
			continue
		}
		keeper := drive.Tree{Ender: tree.NewEnder(nobody{}, tree.SpareRules{}, proc.Info{}), Keeper: t.Keeper}
		keeper.Ender.Delegate(tree.Known(proc.Identity(run.Keeper)))
		watched, keepers = append(watched, t), append(keepers, keeper)
	}
	for _, grace := range slices.Sorted(maps.Keys(unwatched)) {
		driveAll(ctx, grace, survey, unwatched[grace])
	}
	driveAll(ctx, stop.Forever, survey, keepers)
	// Something is left only if a diewith failed, or was killed during its stop.
	driveAll(ctx, stop.DefaultGrace, survey, watched)
	return conclude(survey, results)
}

// recordedGrace is the run's grace period, or the default if its record has none.
func (r *Run) recordedGrace() time.Duration {
	grace, err := flags.Grace(r.Grace)
	if err != nil {
		return stop.DefaultGrace
	}
	return grace
}

// nobody is the tree of a driver that only waits for a keeper.
type nobody struct{}

func (nobody) Walk(func(*tree.Member)) (steady bool) { return true }
