package front

import (
	"fmt"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/end/probe"
	"github.com/diewith/diewith/internal/end/tree"
	"github.com/diewith/diewith/internal/end/watch"
	"github.com/diewith/diewith/internal/run/keeper"
	"github.com/diewith/diewith/internal/run/launch"
	"github.com/diewith/diewith/internal/run/link"
	"github.com/diewith/diewith/internal/run/plan"
	"github.com/diewith/diewith/internal/run/self"
	"github.com/diewith/diewith/internal/sys/contain"
	"github.com/diewith/diewith/internal/sys/platform"
	"github.com/diewith/diewith/internal/sys/proc"
	"github.com/diewith/diewith/internal/sys/signals"
	"github.com/diewith/diewith/internal/sys/spawn"
)

// startKeeper starts the keeper and writes the record. The keeper then waits.
func (f *front) startKeeper(hints watch.HintSource) (err error) {
	p := f.plan
	launcher := p.Watch.Launcher()
	f.hasLauncher = launcher != 0
	if err := f.shareWatches(hints); err != nil {
		return err
	}
	// A keeper on a terminal leaves our session later; see launch.Start.
	attr := &syscall.SysProcAttr{Setsid: !p.Launch.Front.Terminal}
	if err := f.prepareBoundaries(attr); err != nil {
		return err
	}
	// Children from before an exec are not the tree, and neither are their
	// orphans, which we could not tell from the keeper's.
	subreaper := platform.AdoptOrphans() == nil
	f.adopts = subreaper && !tree.HasChildren()

	// The kernel cannot tell a spared process from the rest of its group.
	spare := p.Supervise.Stop.Spare
	if len(spare.Patterns) == 0 && p.Contain != plan.PIDNamespace {
		p.Tripwire = launch.NewTripwire()
		p.Tripwire.CommandOnly = spare.InUse == tree.AllInUse
	}
	spawn.Inheritable(f.log.Fd())
	spawn.Inheritable(p.StatusFd)
	var args []string
	if p.OnStop.Limit > 0 {
		args = append(args, tree.OnStopArgument(p.OnStop.Limit))
	}
	p.Keeper.PID, f.link, err = link.Spawn(p.Launch.Executable, keeper.Name, p.Launch.Environment, attr, args...)
	if err != nil && p.Contain == plan.PIDNamespace {
		return p.Contain.Unavailable(fmt.Errorf("%w; %s", err, contain.NamespaceRemedy))
	} else if err != nil {
		return fmt.Errorf("%w; check the limits on processes and open files, and that diewith may execute its own file", err)
	}
	f.keeper = tree.Spawned(proc.Info{Identity: p.Keeper})
	// The keeper's runtime is starting meanwhile, so the rest costs no time. The keeper is told the
	// record's path before the record is written, so that it can remove the file if we are killed.
	f.completeRecord(launcher, subreaper)
	p.Launch.SessionNice = p.Launch.Front.SessionNice()
	p.Launch.FileLimit = launch.InheritedFileLimit()
	link.Send(f.link, p)
	f.writeRecord()
	p.Tripwire.Withhold()
	if p.StatusFd != 0 {
		unix.CloseOnExec(p.StatusFd)
	}
	if p.ControlFd != 0 {
		unix.CloseOnExec(p.ControlFd)
	}
	return nil
}

// startCommand tells the keeper to go ahead, and lets go of what is the command's.
func (f *front) startCommand() {
	p := f.plan
	self.ReserveThreads()
	if p.Launch.Placement == launch.SharedGroup {
		f.witness = probe.StartWitness()
	}
	f.restoreTerminal = p.Launch.Front.GuardTerminal()
	signals.CatchRest()
	signals.KeepOrder()
	// The command has not started, so it has had none of these signals, even if they went to our whole
	// group.
	f.early = signals.Take(f.early)
	link.Send(f.link, &link.Message{Kind: link.Go})
	for _, arrival := range f.early {
		f.witness.Saw(arrival.Signal)
		if arrival.Signal != unix.SIGCHLD {
			link.Send(f.link, &link.Message{Kind: link.Signal, Signal: arrival.Signal})
		}
	}
	f.inherited = spawn.Release(f.log.Fd())
	// tmux and terminal emulators show the directory of the foreground group's leader.
	if !p.Launch.Front.Terminal || p.Launch.Front.Group != p.Launch.Front.PID {
		spawn.LeaveDirectory()
	}
}

// shareWatches divides the watched processes between us and the keeper. The keeper gets all that it is
// able to watch, so that it hears of a death directly.
func (f *front) shareWatches(hints watch.HintSource) (err error) {
	watched := f.plan.Watch
	ours := watched
	ours.Targets = nil
	switch {
	case watched.Backend == watch.Pidfd:
		for _, target := range watched.Targets {
			spawn.Inheritable(target.Handle)
		}
	case f.plan.Contain == plan.PIDNamespace || proc.Check() != nil:
		ours.Targets, f.plan.Watch.Targets = watched.Targets, nil
	case watched.Backend != watch.BPF && len(watched.Targets) > 0 && watched.Targets[0].Role == watch.Parent:
		// Only we get the parent-death signal, and our getppid costs far less than the keeper's
		// reading of the table. The keeper still polls slowly, in case we are suspended.
		ours.Targets = watched.Targets[:1]
	}
	f.watches, err = watch.Start(ours, hints)
	return err
}

// prepareBoundaries checks what the plan asks of the system, before anything is
// started.
func (f *front) prepareBoundaries(attr *syscall.SysProcAttr) error {
	p := f.plan
	if p.Supervise.Stop.Spare.Standing() && proc.Check() != nil {
		return fmt.Errorf("cannot tell which processes to spare: %w; mount /proc, or drop --spare and --spare-detached", proc.Check())
	}
	if p.Contain == "" {
		return nil
	}
	err := platform.RequireLinux()
	switch {
	case err != nil:
		err = fmt.Errorf("%w; drop the flag", err)
	case p.Contain == plan.Cgroup:
		p.Launch.Cgroup, err = contain.CgroupFor(p.Run)
	default:
		contain.Unshare(attr)
	}
	if err != nil {
		return p.Contain.Unavailable(err)
	}
	return nil
}
