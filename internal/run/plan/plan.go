package plan

import (
	"cmp"
	"time"

	"golang.org/x/sys/unix"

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
	Spare     tree.SpareRules
	Contain   Containment
	Limits    limit.Limits
	Trace     bool
	StatusFd  int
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

// Plan works the request out for a run that this process stands in front of. It
// pins the processes to watch, and fails if one is gone already.
func (r *Request) Plan(log *eventlog.Logger) (_ Plan, err error) {
	origin := launch.Here()
	p := Plan{
		Launch: launch.Options{
			Command: r.Command, Environment: spawn.Environment(), Origin: origin, Executable: r.Executable, Scheduling: launch.SchedulingLostInFork(),
			// Under --wait-all, Ctrl-C must reach us once the command's group is gone.
			// A PID namespace has no number for the front's group.
			Placement: origin.Place(r.WaitAll || r.Contain == PIDNamespace),
		},
		Supervise: supervise.Options{Stop: r.stopOptions(origin.PID == 1), Forward: r.Forward},
		WatchFd:   r.WatchFd, StatusFd: r.StatusFd, Spare: r.Spare, Limits: r.Limits, Contain: r.Contain, Trace: r.Trace, Log: r.Log, LogFd: log.Fd(),
	}
	if err = r.Limits.Check(); err != nil {
		return p, err
	}
	if r.OnStop != "" {
		hook := NewRequest()
		// With a record of its own, the sweep that ends this run would end it too.
		hook.Args, hook.Unrecorded, hook.Executable = []string{"/bin/sh", "-c", r.OnStop}, true, r.Executable
		hook.Timeout, hook.Grace, hook.Log.Level, hook.Watch.FindLauncher = max(onStopLimit, r.Grace), time.Second, eventlog.Error, false
		p.OnStop = Hook{Args: Watcher{Request: hook}.Args(), Limit: hook.Timeout}
		p.OnStop.Directory, _ = unix.Getwd() // without one, it runs where the keeper is
	}
	p.Watch, err = watch.Resolve(r.Watch)
	if err == nil && p.Watch.Adopted && len(r.Watch.Others) == 0 && r.WatchFd < 0 {
		log.Logf(eventlog.Notice, "warning", origin.PID, "whatever started diewith seems to have exited, so there is no launcher to watch; "+
			"name one with --ppid, or add --no-parent if this is a daemon")
	}
	return p, err
}

func (r *Request) stopOptions(asPID1 bool) drive.Options {
	policy := stop.Policy{
		Grace: r.Grace, SignalGrace: r.Grace, Delay: r.StopDelay, Linger: r.Linger, WaitAll: r.WaitAll,
		MainFirst:    r.Order == MainFirst || r.Order == "" && asPID1,
		ParentsFirst: r.Order == ParentsFirst || r.Order == "", ReadersLast: r.Order != All,
	}
	if r.FailOnLeak {
		policy.Settle = leakSettle
	}
	if asPID1 && !r.GraceGiven {
		policy.SignalGrace = stop.Forever
	}
	// A server that wants SIGQUIT for SIGTERM wants it whoever asks. A rule that
	// drops the signal is only for forwarding.
	return drive.Options{
		Policy: policy, Timeout: r.Timeout,
		Signal: r.StopSignal, CommandSignal: cmp.Or(r.Forward.Rewrites.Apply(r.StopSignal), r.StopSignal),
	}
}
