package keeper

import (
	"fmt"
	"os"

	"github.com/diewith/diewith/internal/eventlog"
	"github.com/diewith/diewith/internal/launch"
	"github.com/diewith/diewith/internal/plan"
	"github.com/diewith/diewith/internal/proc"
	"github.com/diewith/diewith/internal/result"
	"github.com/diewith/diewith/internal/signals"
	"github.com/diewith/diewith/internal/spawn"
	"github.com/diewith/diewith/internal/supervise"
	"github.com/diewith/diewith/internal/tree"
)

// Adopt supervises a process that someone else has started and will reap. It is
// no ancestor of that tree, so it finds it in the process table. It writes a byte
// to stdout once it is watching.
func Adopt(request plan.Request, adoptee proc.Identity, log *eventlog.Logger) (code int) {
	request.Watch.Others = []int{adoptee.PID}
	p, err := request.Plan(log)
	p.Keeper.Birth = adoptee.Birth // no member is older
	k := &keeper{plan: &p, log: log, upstream: supervise.Direct{}}
	var run supervise.Run
	if err == nil {
		run, err = k.watch(Hooks{})
	}
	command, readErr := proc.Read(adoptee.PID)
	if err == nil && (readErr != nil || !proc.SameBirth(command.Birth, adoptee.Birth)) {
		err = fmt.Errorf("process %d is already gone", adoptee.PID)
	}
	if err != nil {
		return result.Unstarted(log, err).Failure.Code
	}
	run.Job = &launch.Job{Command: tree.Process(command), Origin: p.Launch.Origin}
	if command.SID == command.PID {
		run.Job.Placement = launch.OwnSession
	}
	loop := k.supervisor(run)
	loop.Survey()
	k.subject.Trees[0].Ender.GuessInherited()
	signals.CatchRest()
	_, _ = os.Stdout.WriteString("\n")
	spawn.Release()
	spawn.LeaveDirectory()
	outcome := k.conclude(loop.Loop())
	if k.report(outcome, outcome.Ended.Count > 0); !outcome.Empty {
		return spawn.ExitFailure
	}
	return 0
}
