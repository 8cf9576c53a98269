package keeper

import (
	"github.com/diewith/diewith/internal/end/drive"
	"github.com/diewith/diewith/internal/end/limit"
	"github.com/diewith/diewith/internal/format/eventlog"
	"github.com/diewith/diewith/internal/run/self"
	"github.com/diewith/diewith/internal/sys/proc"
)

// newLimiter returns nil if there is no limit. It must come before the command
// starts, since the tree may leave no room for another thread.
func (k *keeper) newLimiter() *limit.Limiter {
	limiter := limit.New(k.plan.Limits, k.status != nil || k.log.Wants(eventlog.Verbose))
	if limiter != nil {
		self.ReserveThreads()
	}
	return limiter
}

func (k *keeper) beginLimits(limiter *limit.Limiter, subject drive.Subject, command proc.Info) {
	if limiter == nil {
		return
	}
	limiter.Begin(limit.Limited{
		Finder: subject.Finder, Table: subject.Table, Inherited: subject.Inherited, Command: command, Stop: k.plan.Supervise.Stop, Log: k.log,
		OuterPID: k.outer.PID,
		Report: func(overrun limit.Overrun) {
			event := overrun.Entry()
			k.status.Tell(event)
			if !overrun.WholeRun { // the run's end has a line of its own
				k.log.Log(event)
			}
		},
	})
}
