package plan

import (
	"cmp"
	"fmt"
	"time"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/end/agents"
	"github.com/diewith/diewith/internal/end/drive"
	"github.com/diewith/diewith/internal/end/limit"
	"github.com/diewith/diewith/internal/end/stop"
	"github.com/diewith/diewith/internal/end/tree"
	"github.com/diewith/diewith/internal/end/watch"
	"github.com/diewith/diewith/internal/format/eventlog"
	"github.com/diewith/diewith/internal/format/ledger"
	"github.com/diewith/diewith/internal/run/launch"
	"github.com/diewith/diewith/internal/run/supervise"
	"github.com/diewith/diewith/internal/sys/proc"
	"github.com/diewith/diewith/internal/sys/spawn"
)

// Plan is all that the owner of a tree needs.
type Plan struct {
	// Run is the ID in the marker variable and the ledger.
	Run       string
	Launch    launch.Options
	Supervise supervise.Options
	Watch     watch.Plan
	WatchFd   int
	Contain   Containment
	Limits    limit.Limits
	Trace     bool
	StatusFd  int
	ControlFd int
	OnStop    Hook
	Tripwire  launch.Tripwire

	// Keeper and Terminal help to find the tree where there is no subreaper.
	Keeper        proc.Identity
	KeeperLineage proc.Lineage
	Terminal      uint64
	Record        ledger.File
	Log           eventlog.Options
	LogFd         int
}

const (
	// onStopLimit is how long --on-stop's command may take, unless the grace period
	// is longer. docker stop alone needs over 10 s.
	onStopLimit = 30 * time.Second
	// leakSettle is how long a process may outlive the command and be no leak.
	leakSettle = 100 * time.Millisecond
)

// Hook is how to run --on-stop's command. It has no Args if there is none.
type Hook struct {
	Args      []string
	Directory string
	// Limit runs from its start until it is stopped.
	Limit time.Duration
}

// plan works out what is the same for every part that this process may play.
func (r *Request) plan(log *eventlog.Logger) (_ *Plan, err error) {
	if err := r.checkLimits(); err != nil {
		return nil, err
	}
	front := launch.Here()
	p := &Plan{
		Launch: launch.Options{
			Command: r.Command, Environment: spawn.Environment(), Front: front, Executable: r.Executable, Scheduling: launch.SchedulingLostInFork(),
			// Under --wait-all, Ctrl-C must reach us once the command's group is gone.
			// A PID namespace has no number for the front's group.
			Placement: front.Place(r.WaitAll || r.Contain == PIDNamespace),
		},
		Supervise: supervise.Options{Stop: r.StopOptions(front.PID == 1), Forward: r.Forward},
		WatchFd:   r.WatchFd, StatusFd: r.StatusFd, Limits: r.Limits, Contain: r.Contain, Trace: r.Trace,
		OnStop: r.hook(), Log: r.Log, LogFd: log.Fd(), ControlFd: r.ControlFd,
	}
	if p.Watch, err = watch.Resolve(r.Watch); err != nil {
		return nil, err
	}
	if p.Watch.Adopted && len(r.Watch.Others) == 0 && r.WatchFd < 0 {
		log.Logf(eventlog.Notice, "warning", front.PID, "whatever started diewith seems to have exited, so there is no launcher to watch; "+
			"name one with --ppid, or add --no-parent if this is a daemon")
	}
	return p, nil
}

// hook makes --on-stop's command a run of its own.
func (r *Request) hook() Hook {
	if r.OnStop == "" {
		return Hook{}
	}
	run := NewRequest()
	run.Args, run.Executable = []string{"/bin/sh", "-c", r.OnStop}, r.Executable
	run.Timeout, run.Grace, run.Log.Level, run.Watch.FindLauncher = max(onStopLimit, r.Grace), time.Second, eventlog.Error, false
	// With a record of its own, the sweep that ends this run would end it too.
	run.Unrecorded = true
	directory, _ := unix.Getwd() // without one, it runs where the keeper is
	return Hook{Args: Reexec{Request: run}.Args(), Directory: directory, Limit: run.Timeout}
}

// StopOptions returns how the run is to be stopped.
func (r *Request) StopOptions(asPID1 bool) drive.Options {
	policy := stop.NewPolicy(r.Grace, r.Order)
	policy.Delay, policy.Linger, policy.WaitAll = r.StopDelay, r.Linger, r.WaitAll
	policy.MainFirst = policy.MainFirst || r.Order == "" && asPID1
	if r.FailOnLeak {
		policy.Settle = leakSettle
	}
	if asPID1 && !r.GraceGiven {
		policy.SignalGrace = stop.Forever
	}
	// A server that wants SIGQUIT for SIGTERM wants it whoever asks. A rule that
	// drops the signal is only for forwarding.
	return drive.Options{
		Policy: policy, Timeout: r.Timeout, Spare: r.spareRules(asPID1),
		Signal: r.StopSignal, CommandSignal: cmp.Or(r.Forward.Rewrites.Apply(r.StopSignal), r.StopSignal),
	}
}

// spareRules works out what is spared by default, which is nothing where nothing may outlive the run.
func (r *Request) spareRules(asPID1 bool) tree.SpareRules {
	rules := r.Spare
	switch {
	case asPID1 || r.Contain != "" || r.FailOnLeak:
		if rules.InUse == tree.JobsInUse {
			rules.InUse = tree.NothingInUse
		}
	case !r.EndDetached:
		if agent := agents.OfCommand(r.Args).Agent; agent != nil {
			rules.Agent = agent.Name
		}
	}
	return rules
}

func (r *Request) checkLimits() error {
	if r.Limits == (limit.Limits{}) {
		return nil
	}
	if agent, flag, shared := agents.UsesSharedDaemon(r.Args); shared {
		const refusal = "%s runs its jobs under a daemon that all its terminals share, where no limit of this run can hold; start it with %s"
		return spawn.Failure{Code: spawn.ExitUsage, Text: fmt.Sprintf(refusal, agent, flag)}
	}
	return r.Limits.Check()
}
