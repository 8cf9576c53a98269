package orphans

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/diewith/diewith/internal/end/drive"
	"github.com/diewith/diewith/internal/end/result"
	"github.com/diewith/diewith/internal/end/tree"
)

// End ends the chosen trees together, and returns when they are gone or nothing
// more can be done. A done ctx cuts the grace period short.
func (s *Survey) End(ctx context.Context, grace time.Duration) (map[*Tree]result.Aftermath, error) {
	chosen, ledger := s.Chosen(), s.machine.ledger
	if len(chosen) == 0 {
		return nil, nil
	}
	// All share one snapshot. The ledger's leaves out what is older than its runs.
	snapshot := tree.NewSnapshot(0)
	if ledger.Snapshot != nil {
		*ledger.Snapshot, snapshot = *snapshot, ledger.Snapshot
	}
	snapshot.NoMarkers = !slices.ContainsFunc(chosen, func(t *Tree) bool { return t.run != nil })
	followers := newFollowers(s.machine, chosen)
	driven := make([]drive.Tree, len(chosen))
	for i, t := range chosen {
		if t.run != nil {
			driven[i] = t.run.Tree()
		} else {
			driven[i].Ender = tree.NewEnder(followers.follow(t, snapshot), tree.SpareRules{}, t.Root())
		}
	}
	// A tree that keeps starting successors gets no more grace for it.
	var err error
	for _, grace := range []time.Duration{grace, grace, 0, 0} {
		drive.End(ctx, grace, snapshot, driven...)
		var found bool
		if found, err = followers.findStrays(); !found {
			break
		}
		_ = snapshot.Refresh() // so that a stray which is left is reported
	}
	outcomes := map[*Tree]result.Aftermath{}
	for i, t := range chosen {
		outcome := driven[i].Ender.Aftermath()
		outcome.Left = driven[i].Ender.Survivors()
		// Some exit with their parent, before their own signal.
		outcome.Ended.Count = max(max(outcome.Ended.Count, len(t.Members)-outcome.Spared.Count)-outcome.Left.Count, 0)
		if outcomes[t] = outcome; t.run != nil && outcome.Left.Count == 0 {
			err = errors.Join(err, ledger.Forget(t.run))
		}
	}
	return outcomes, err
}
