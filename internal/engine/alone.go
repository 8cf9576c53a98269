package engine

import (
	"errors"
	"os"

	"github.com/diewith/diewith/internal/eventlog"
	"github.com/diewith/diewith/internal/platform"
	"github.com/diewith/diewith/internal/spawn"
	"github.com/diewith/diewith/internal/terminal"
	"github.com/diewith/diewith/internal/tree"
	"github.com/diewith/diewith/internal/watch"
)

// runAlone is a run in one process. PID 1 needs no keeper, since the kernel
// ends its namespace with it.
func runAlone(config *Config, hooks Hooks, log *eventlog.Logger) Outcome {
	reserveThreads()
	if config.Contain != "" || config.Spare.Any() {
		log.Logf(eventlog.Verbose, "warning", os.Getpid(), "as PID 1, everything ends with diewith; --contain and --spare have no effect")
		config.Contain, config.Spare = "", tree.SpareRules{}
	}
	attached, foreground := terminal.Status()
	p := newPlan(config, log, attached)
	p.Keeper.PID = p.Front
	switch {
	case config.Init.Enabled:
		p.Placement = config.Init.Placement
	case config.Group && attached:
		p.Placement = OwnGroup
	}
	var err error
	if config.Init.Subreaper {
		// A stand-in signals no orphan, so it can do without them.
		if err = platform.AdoptOrphans(); errors.Is(err, errors.ErrUnsupported) {
			log.Logf(eventlog.Verbose, "warning", os.Getpid(), "orphans go to the system's init: %v", err)
			err = nil
		}
	}
	if err == nil {
		p.Watch, err = watch.Resolve(config.Watch)
	}
	if err != nil {
		return fail(log, spawn.ExitFailure, err)
	}
	if foreground {
		defer terminal.Reclaim()
	}
	return newSupervisor(&p, log, true).launchAndRun(hooks)
}
