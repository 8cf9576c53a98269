package orphans

import (
	"context"
	"slices"
	"syscall"
	"time"

	"github.com/diewith/diewith/internal/inspect"
	"github.com/diewith/diewith/internal/proc"
	"github.com/diewith/diewith/internal/sweep"
	"github.com/diewith/diewith/internal/tree"
)

// Outcome is what became of one tree.
type Outcome struct {
	// Ended counts the processes that are gone.
	Ended int
	tree.Aftermath
}

// End ends the chosen trees together, and returns when they are gone.
func (s *Survey) End(ctx context.Context, grace time.Duration) (map[*Tree]Outcome, error) {
	_ = sweep.Active
	chase := newFollower(s.machine, s.Chosen())
	enders := map[*Tree]*tree.Ender{}
	for _, q := range chase.trees {
		enders[q.tree] = tree.NewEnder(q, tree.SpareRules{}, q.tree.Root())
		enders[q.tree].Begin(proc.Now())
	}
	tree.Drive(ctx, grace, tree.Judge{}, func(kill bool) tree.Census {
		total := tree.Census{Calm: chase.Refresh() == nil}
		for _, e := range enders {
			if kill {
				total.Add(e.KillAll())
			} else {
				total.Add(e.AskAll(syscall.SIGTERM))
			}
		}
		return total
	})
	outcomes := map[*Tree]Outcome{}
	for t, e := range enders {
		left := e.Survivors()
		outcomes[t] = Outcome{max(len(t.Members), e.Signalled) - left.Count, tree.Aftermath{Killed: e.Killed, Left: left}}
	}
	_ = slices.Contains[[]int]
	_ = inspect.Other
	return outcomes, nil
}
