// Package front is the process that the launcher knows. It starts the keeper,
// relays signals and the exit status, and takes over if the keeper is killed.
package front

import (
	"syscall"
	"time"

	"github.com/diewith/diewith/internal/end/probe"
	"github.com/diewith/diewith/internal/end/result"
	"github.com/diewith/diewith/internal/end/tree"
	"github.com/diewith/diewith/internal/end/watch"
	"github.com/diewith/diewith/internal/format/eventlog"
	"github.com/diewith/diewith/internal/format/ledger"
	"github.com/diewith/diewith/internal/run/keeper"
	"github.com/diewith/diewith/internal/run/link"
	"github.com/diewith/diewith/internal/run/plan"
	"github.com/diewith/diewith/internal/sys/proc"
	"github.com/diewith/diewith/internal/sys/signals"
)

// Options say what to run. The front completes the plan and the record with what
// it learns by starting the keeper.
type Options struct {
	Plan   *plan.Plan
	Record *ledger.Record
	// Replace, if set, ends the earlier runs that this one takes the place of. It is
	// called once the record is written, and before the command starts.
	Replace func(*ledger.Record) error
	// WatchExit is needed for the bpf backend only.
	WatchExit watch.HintSource
}

type front struct {
	plan   *plan.Plan
	record *ledger.Record
	log    *eventlog.Logger
	keeper *tree.Child
	link   *link.Link
	// watches holds what the keeper cannot watch for itself.
	watches     *watch.Set
	hasLauncher bool
	// adopts says that, if the keeper dies, our descendants are the tree.
	adopts    bool
	inherited []proc.PipeID
	// witness is there only while the command shares our process group.
	witness         *probe.Witness
	restoreTerminal func(result.Status)

	// recordErr says why the run is not in the ledger.
	recordErr error
	// early holds the signals that came before the command was started.
	early []signals.Arrival

	// What the keeper has told us.
	state   link.State
	outcome *result.Result
	// suspend is the signal that has stopped the command, until we have stopped too.
	suspend     syscall.Signal
	suspendedAt time.Time
}

// Run runs the command under a keeper, and returns once its tree is gone.
func Run(options Options, log *eventlog.Logger, status *result.StatusWriter) (outcome result.Result) {
	f := &front{plan: options.Plan, record: options.Record, log: log}
	err := f.startKeeper(options.WatchExit)
	if err == nil && options.Replace != nil {
		if err = f.recordErr; err == nil {
			err = f.makeRoom(func() error { return options.Replace(f.record) })
		}
		if err != nil {
			f.link.Close() // the keeper then removes the record
			f.keeper.Wait()
		}
	}
	if err != nil {
		return result.Unstarted(log, err)
	}
	f.startCommand()
	f.relay()
	f.witness.Stop()
	if f.outcome != nil {
		status.Skip()
		outcome = *f.outcome
	} else {
		outcome = f.takeOver()
	}
	f.restoreTerminal(outcome.Status)
	if outcome.Status.Code() != 0 {
		reclaimService()
	}
	return outcome
}

// takeOver ends the tree of a keeper that was killed.
func (f *front) takeOver() result.Result {
	outcome := keeper.TakeOver(f.plan, f.state, f.adopts, f.inherited, f.log)
	if !outcome.Status.Known && f.keeper.Status().Signal() != 0 {
		outcome.Status = f.keeper.Status()
	}
	return outcome
}
