package plan

import (
	"fmt"
	"math/rand/v2"

	"github.com/diewith/diewith/internal/end/tree"
	"github.com/diewith/diewith/internal/format/eventlog"
	"github.com/diewith/diewith/internal/format/ledger"
	"github.com/diewith/diewith/internal/run/launch"
	"github.com/diewith/diewith/internal/sys/proc"
)

// There is one method here for each part that can own a run. Each pins the
// processes to watch, and fails if one is gone already.

// ForFront returns the plan that a front hands to its keeper, and the start of the
// run's record.
func (r *Request) ForFront(log *eventlog.Logger) (*Plan, *ledger.Record, error) {
	p, err := r.plan(log)
	if err == nil && p.Launch.Executable == "" { // a keeper could not find it by its own arguments
		p.Launch.Executable, err = proc.Executable()
	}
	if err != nil {
		return nil, nil, err
	}
	p.Run = fmt.Sprintf("%016x", rand.Uint64())
	p.Launch.Environment, p.Record = tree.WithRun(p.Launch.Environment, p.Run), r.RecordFile(p.Run)
	return p, r.record(p.Launch.Environment, p.Supervise.Stop), nil
}

// ForPID1 returns the plan of a run that ends with its PID namespace.
func (r *Request) ForPID1(log *eventlog.Logger) (*Plan, error) {
	whole := *r
	if r.Contain != "" || r.asksToSpare() {
		log.Logf(eventlog.Verbose, "warning", 1, "as PID 1, everything ends with diewith; --contain and the --spare flags have no effect")
		whole.Contain, whole.Spare = "", tree.SpareRules{}
	}
	p, err := whole.plan(log)
	if err == nil && r.Forward.Group && p.Launch.Front.Terminal {
		p.Launch.Placement = launch.OwnGroup
	}
	return p, err
}

// ForAdopter returns the plan for a command that someone else has started.
func (r *Request) ForAdopter(adoptee proc.Identity, log *eventlog.Logger) (*Plan, error) {
	watching := *r
	watching.Watch.Others = []int{adoptee.PID}
	p, err := watching.plan(log)
	if err == nil {
		p.Keeper.Birth = adoptee.Birth // no member is older
	}
	return p, err
}
