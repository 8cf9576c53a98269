package engine

import (
	"fmt"
	"os"

	"github.com/diewith/diewith/internal/eventlog"
	"github.com/diewith/diewith/internal/proc"
	"github.com/diewith/diewith/internal/signals"
	"github.com/diewith/diewith/internal/spawn"
	"github.com/diewith/diewith/internal/watch"
)

// runAdopter supervises a process that someone else has started and will reap.
// It is no ancestor of that tree, so it tracks it as the fallback does. It
// writes a byte to stdout once it is on watch.
func runAdopter(config *Config, log *eventlog.Logger) Outcome {
	config.Watch.Others = []int{config.Adoptee.PID}
	p := newPlan(config, log, true)
	s := newSupervisor(&p, log, false)
	watched, err := watch.Resolve(config.Watch)
	if err == nil {
		s.watches, err = watch.Start(watched, nil)
	}
	if err == nil {
		s.command, err = proc.Read(config.Adoptee.PID)
	}
	if err == nil && !proc.SameBirth(s.command.Birth, config.Adoptee.Birth) {
		err = fmt.Errorf("process %d is already gone", config.Adoptee.PID)
	}
	if err != nil {
		return fail(log, spawn.ExitFailure, err)
	}
	p.Keeper.Birth = s.command.Birth
	if s.command.SID == s.command.PID {
		p.Placement = OwnSession
	}
	s.startedAt = now()
	s.pass()
	signals.CatchRest()
	_, _ = os.Stdout.WriteString("\n")
	spawn.Release()
	s.run()
	if !s.empty {
		return Outcome{Code: spawn.ExitFailure}
	}
	return Outcome{}
}
