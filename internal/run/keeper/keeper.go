// Package keeper owns one run: it launches the command, supervises the tree,
// reports the result and removes what the run made.
package keeper

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/end/drive"
	"github.com/diewith/diewith/internal/end/result"
	"github.com/diewith/diewith/internal/end/tree"
	"github.com/diewith/diewith/internal/end/watch"
	"github.com/diewith/diewith/internal/format/eventlog"
	"github.com/diewith/diewith/internal/format/ledger"
	"github.com/diewith/diewith/internal/run/control"
	"github.com/diewith/diewith/internal/run/launch"
	"github.com/diewith/diewith/internal/run/link"
	"github.com/diewith/diewith/internal/run/plan"
	"github.com/diewith/diewith/internal/run/self"
	"github.com/diewith/diewith/internal/run/supervise"
	"github.com/diewith/diewith/internal/sys/contain"
	"github.com/diewith/diewith/internal/sys/platform"
	"github.com/diewith/diewith/internal/sys/proc"
	"github.com/diewith/diewith/internal/sys/signals"
	"github.com/diewith/diewith/internal/sys/spawn"
	"github.com/diewith/diewith/internal/sys/title"
)

// Name is the first argument of a keeper process.
const Name = tree.KeeperName

// BPF is what a run needs of package bpf, which a program may not want to link. The zero value is no
// eBPF.
type BPF struct {
	// Trace starts to trace the children that we spawn from now on.
	Trace     func() (TraceSource, error)
	WatchExit watch.HintSource
}

// Serve is the main of a keeper that a front has started.
func Serve(front *link.Link, bpf BPF) (code int) {
	title.SetName(Name) // while we are still on the first thread
	err := signals.Catch()
	self.ReserveThreads()
	var (
		p     plan.Plan
		start link.Message
	)
	if !link.Await(front, &p) || !link.Await(front, &start) {
		p.Record.Remove()
		return spawn.ExitFailure
	}
	// The front has checked that there is room.
	_ = self.ReserveDescriptors(0, len(p.Watch.Targets))
	front.NeverBlock() // a front that does not read must not hold us up
	if p.LogFd != unix.Stderr {
		unix.CloseOnExec(p.LogFd)
	}
	for _, target := range p.Watch.Targets {
		unix.CloseOnExec(target.Handle)
	}
	p.Tripwire.Withhold()
	k := &keeper{
		plan: &p, log: eventlog.New(p.Log, p.LogFd), status: result.OpenStatus(p.StatusFd),
		upstream: &supervise.Front{Link: front, PID: p.Launch.Front.PID},
	}
	if err == nil && p.Contain == plan.PIDNamespace {
		k.outer = contain.OpenOuterNamespace()
		if err = contain.EnterNamespace(); err != nil {
			err = p.Contain.Unavailable(fmt.Errorf("%w; %s", err, contain.NamespaceRemedy))
		}
	}
	k.adopts = os.Getpid() == 1 || platform.AdoptOrphans() == nil
	var outcome result.Result
	if err != nil {
		outcome = k.fail(err)
	} else {
		outcome = k.run(bpf)
	}
	k.status.Finish(&outcome)
	k.log.Flush()
	link.SendLast(front, &link.Message{Kind: link.Finished, Result: outcome})
	return outcome.Code(nil)
}

// RunAsPID1 is a run in one process. PID 1 needs no front, since the kernel ends
// its namespace with it.
func RunAsPID1(p *plan.Plan, bpf BPF, log *eventlog.Logger, status *result.StatusWriter) result.Result {
	self.ReserveThreads()
	restoreTerminal := p.Launch.Front.GuardTerminal()
	// Others reach the command's console and the container's log through /proc/1/fd.
	outcome := (&keeper{plan: p, log: log, status: status, upstream: supervise.Direct{}, adopts: true}).run(bpf, unix.Stdin, unix.Stdout)
	restoreTerminal(outcome.Status)
	return outcome
}

// TakeOver ends the tree in the place of a keeper that was killed. adopts says
// that the caller's descendants are the tree, no more and no less.
func TakeOver(p *plan.Plan, state link.State, adopts bool, inherited []proc.PipeID, log *eventlog.Logger) result.Result {
	hasStarted := state.Command.PID != 0
	if p.Contain == plan.PIDNamespace {
		state.Command = proc.Info{} // its PID was of a namespace that is no more
	}
	k := &keeper{plan: p, log: log, upstream: supervise.Direct{}, adopts: adopts}
	started := &launch.Started{Command: tree.Reclaim(state.Command), Front: p.Launch.Front, Placement: p.Launch.Placement}
	loop := k.supervisor(supervise.Supervised{Started: started, Watches: &watch.Set{}, Control: control.Inherit(p.ControlFd)}, &tree.Inherited{Pipes: inherited})
	loop.Resume(state, result.Cause{Reason: result.Keeper, Text: fmt.Sprintf("diewith's keeper (%d) was killed", p.Keeper.PID), PID: p.Keeper.PID})
	outcome := k.conclude(loop.Loop())
	k.report(outcome, true)
	if hasStarted && !state.Concluded {
		k.runOnStop()
	}
	k.cleanUp(outcome)
	return outcome
}

type keeper struct {
	plan     *plan.Plan
	log      *eventlog.Logger
	status   *result.StatusWriter
	upstream supervise.Upstream
	// outer translates PIDs for the launcher, if we are in a PID namespace of our own.
	outer *contain.OuterNamespace
	// adopts says that our descendants are the tree, no more and no less.
	adopts bool
	// ender is nil until the command has started.
	ender *tree.Ender
}

// run is the life of a run. It goes on holding the inherited descriptors in keep.
func (k *keeper) run(bpf BPF, keep ...int) result.Result {
	run, err := k.watch(bpf.WatchExit)
	if err != nil {
		return k.fail(err)
	}
	run.Control = control.Inherit(k.plan.ControlFd)
	var tracing *tracing
	during := launch.Hooks{BeforeFork: func() { tracing = k.startTrace(bpf.Trace) }}
	if k.upstream != (supervise.Direct{}) { // PID 1 leaves nothing behind if it is killed
		during.BeforeExec = k.registerCommand
	}
	run.Started, err = launch.Start(k.plan.Launch, during)
	if err != nil {
		tracing.finish(0)
		return k.fail(err)
	}
	// From here on nothing is an error: there is a tree to see to its end.
	run.OnReap = tracing.reaped
	inherited := spawn.Release(append(keep, k.plan.WatchFd)...)
	loop := k.supervisor(run, &tree.Inherited{Pipes: inherited})
	k.announce(run.Started.Command.Info())
	pid := k.outer.PID(run.Started.Command.Info().PID)
	k.status.Start(pid, k.plan.Run)
	run.Control.AnnounceStart()
	if run.Limiter == nil { // which has jobs to name later
		k.outer.Close()
	}
	spawn.LeaveDirectory()
	outcome := k.conclude(loop.Loop())
	k.report(outcome, outcome.Ended.Count > 0 || outcome.Cause.Reason == result.Timeout || outcome.Cause.Reason.IsLimit())
	tracing.finish(outcome.PID)
	outcome.PID = pid
	if len(k.plan.OnStop.Args) > 0 {
		loop.Conclude()
		k.runOnStop()
	}
	k.cleanUp(outcome)
	return outcome
}

// registerCommand tells the kernel, the front and the ledger which process the command is, before it
// runs. If we are killed, each of them can then clean up.
func (k *keeper) registerCommand(started *launch.Started) {
	command := started.Command.Info()
	k.plan.Tripwire.Arm(started)
	k.upstream.HandOver(link.State{Command: command})
	// In a PID namespace, our PIDs are not those of the ledger's readers.
	if k.plan.Record.ID != "" && k.plan.Contain != plan.PIDNamespace {
		_ = k.plan.Record.AddSpawn(ledger.SpawnOf(command)) // the first line is enough to find the tree by
	}
}

func (k *keeper) watch(hints watch.HintSource) (run supervise.Supervised, err error) {
	if run.Watches, err = watch.Start(k.plan.Watch, hints); err != nil {
		return run, err
	}
	if dead, found := run.Watches.Check(); found {
		return run, dead.Gone()
	}
	run.Limiter = k.newLimiter()
	run.WatchFd = k.plan.WatchFd
	if run.WatchFd >= 0 {
		run.Hangup, err = watch.NewHangup(run.WatchFd)
	}
	return run, err
}

func (k *keeper) fail(err error) result.Result {
	k.cleanUp(result.Result{Empty: true})
	return result.Unstarted(k.log, err)
}

// supervisor chooses the best way to find the tree, and returns the loop for it.
// inherited is nil for a tree that someone else has started.
func (k *keeper) supervisor(run supervise.Supervised, inherited *tree.Inherited) *supervise.Supervisor {
	p, command := k.plan, run.Started.Command
	subject := drive.Subject{Inherited: inherited, Cgroup: p.Launch.Cgroup}
	switch {
	case k.adopts:
		subject.Finder, subject.Reaper = tree.Descendants(p.Launch.Front.Session), true
	case proc.Check() == nil:
		subject.Table = tree.NewTable(p.Keeper.Birth)
		signature := tree.Signature{
			Run: p.Run, Keeper: p.Keeper, KeeperLineage: p.KeeperLineage, Command: command.Info().Identity, User: os.Getuid(), Terminal: p.Terminal,
			Surroundings: proc.OwnSurroundings(),
		}
		signature.Place(command.Info())
		tracked := tree.Track(signature, subject.Table)
		subject.Finder, subject.Forks = tracked, tracked.Follow(command.Info())
	default:
		subject.Finder = tree.LastResort(command, run.Started.Placement != launch.SharedGroup)
	}
	if inherited == nil && subject.Table != nil {
		// An adopted tree's members and pipes are easier to tell now than at the stop.
		_ = subject.Table.Refresh() // the guess is then empty
		subject.Inherited = tree.GuessInherited(subject.Finder)
	}
	k.beginLimits(run.Limiter, subject, command.Info())
	run.Upstream, run.Log, run.Record = k.upstream, k.log, p.Record
	loop := supervise.New(p.Supervise, run, subject)
	k.ender = loop.Ender()
	return loop
}
