package keeper

import (
	"fmt"
	"os"

	"github.com/diewith/diewith/internal/end/result"
	"github.com/diewith/diewith/internal/end/tree"
	"github.com/diewith/diewith/internal/format/eventlog"
	"github.com/diewith/diewith/internal/run/launch"
	"github.com/diewith/diewith/internal/run/plan"
	"github.com/diewith/diewith/internal/run/supervise"
	"github.com/diewith/diewith/internal/sys/proc"
	"github.com/diewith/diewith/internal/sys/signals"
	"github.com/diewith/diewith/internal/sys/spawn"
)

// Adopt supervises a process that someone else has started and will reap. It is
// no ancestor of that tree, so it finds it in the process table. It writes a byte
// to stdout once it is watching.
func Adopt(p *plan.Plan, adoptee proc.Identity, log *eventlog.Logger) (code int) {
	k := &keeper{plan: p, log: log, upstream: supervise.Direct{}}
	run, err := k.watch(nil)
	command, readErr := proc.Read(adoptee.PID)
	if err == nil && (readErr != nil || !command.Is(adoptee)) {
		err = fmt.Errorf("process %d is already gone", adoptee.PID)
	}
	if err != nil {
		return result.Unstarted(log, err).Failure.Code
	}
	run.Started = &launch.Started{Command: tree.Process(command), Front: p.Launch.Front}
	if command.SID == command.PID {
		run.Started.Placement = launch.OwnSession
	}
	loop := k.supervisor(run, nil)
	signals.CatchRest()
	_, _ = os.Stdout.WriteString("\n")
	spawn.Release()
	spawn.LeaveDirectory()
	outcome := k.conclude(loop.Loop())
	k.report(outcome, outcome.Ended.Count > 0)
	if !outcome.Empty {
		return spawn.ExitFailure
	}
	return 0
}
