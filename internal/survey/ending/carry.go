package ending

import (
	"context"
	"errors"
	"slices"

	"github.com/diewith/diewith/internal/end/drive"
	"github.com/diewith/diewith/internal/end/result"
	"github.com/diewith/diewith/internal/end/stop"
	"github.com/diewith/diewith/internal/end/tree"
	"github.com/diewith/diewith/internal/format/ledger"
	"github.com/diewith/diewith/internal/sys/proc"
)

// End prepares a plan and carries it out.
func End(ctx context.Context, options Options, targets ...Target) ([]*Step, error) {
	plan, err := Prepare(options, targets...)
	if err != nil {
		return nil, err
	}
	return plan.Steps, plan.CarryOut(ctx)
}

// CarryOut ends the targets side by side, and returns when they are gone or nothing more
// can be done. The Steps then say what happened. What is in use is judged again first, as
// a person may have taken minutes to agree. A done ctx cuts the grace periods short.
func (p *Plan) CarryOut(ctx context.Context) error {
	p.options.Runs.Table.Narrow(p.oldestBirth())
	_ = p.options.Runs.Table.Freshen() // as in Refresh
	steps := slices.DeleteFunc(slices.Clone(p.Steps), func(step *Step) bool {
		step.carriedOut = true
		if step.driver != nil {
			step.Goes = slices.DeleteFunc(step.Goes, step.hasGone)
			step.noteIfGone()
		}
		return step.driver == nil
	})
	var first, afterKeepers []*drive.Driver
	for _, step := range steps {
		if !step.isLeftToKeeper() {
			first = append(first, step.driver)
			continue
		}
		step.keepersReport = step.Run.KeepersRecord().Follow()
		if p.options.Grace != nil {
			// We keep the deadline too, as the keeper may be stuck, or be in a longer stop already.
			step.Run.KeepersRecord().Add(ledger.Additions{StopGrace: p.options.Grace})
			first = append(first, step.driver)
			continue
		}
		waiting := drive.Subject{Finder: nobody{}, Command: tree.Gone{}, Keeper: step.Run.Subject().Keeper}
		first = append(first, drive.New(drive.Default(stop.Forever), waiting))
		// Something is left only if its diewith fails, or is killed during the stop.
		afterKeepers = append(afterKeepers, step.driver)
	}
	drive.End(ctx, p.Refresh, first...)
	drive.End(ctx, p.Refresh, afterKeepers...)
	var err error
	for _, step := range steps {
		step.conclude()
		if step.Kind == Run && step.Left.Count == 0 && !step.Run.HoldsUs() {
			err = errors.Join(err, p.options.Runs.Forget(step.Run))
		}
	}
	p.endStrays(ctx, steps)
	return errors.Join(err, p.options.Runs.Prune())
}

// oldestBirth is that of the oldest process whose fate the plan depends on.
func (p *Plan) oldestBirth() proc.Birth {
	oldest := tree.NoRuns
	for _, step := range p.Steps {
		if step.Run != nil {
			oldest = min(oldest, step.Run.Front.Birth)
		}
		for _, process := range step.Processes {
			oldest = min(oldest, process.Birth)
		}
	}
	return oldest
}

// Refresh reads the process table again. After a failure, scans say that they were not steady.
func (p *Plan) Refresh() { _ = p.options.Runs.Table.Refresh() }

func (s *Step) hasGone(process proc.Info) bool { return !s.table.IsAlive(process.Identity) }

// conclude replaces what was planned with what happened.
func (s *Step) conclude() {
	ender, doubtful := s.driver.Ender, s.Doubtful
	left := ender.Survivors()
	s.Aftermath = ender.Aftermath()
	s.Left, s.Doubtful = left, doubtful
	if s.keepersReport != nil {
		if report := s.keepersReport(); report.KilledCount > s.Killed.Count {
			s.Killed = result.Names{Count: report.KilledCount, First: report.Killed}
		}
	}
	// Some exit with their parent, or at their diewith's signal, and so get none from us.
	gone := 0
	for _, process := range s.Goes {
		if s.hasGone(process) {
			gone++
		}
	}
	s.Ended.Count = max(s.Ended.Count-left.Count, gone)
}

// nobody is the tree of a driver that only waits for a keeper.
type nobody struct{}

func (nobody) Walk(func(*tree.Member)) (steady bool) { return true }
