package engine

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/cgroup"
	"github.com/diewith/diewith/internal/eventlog"
	"github.com/diewith/diewith/internal/pidns"
	"github.com/diewith/diewith/internal/platform"
	"github.com/diewith/diewith/internal/proc"
	"github.com/diewith/diewith/internal/signals"
	"github.com/diewith/diewith/internal/spawn"
	"github.com/diewith/diewith/internal/terminal"
	"github.com/diewith/diewith/internal/tree"
	"github.com/diewith/diewith/internal/watch"
)

// front is the process that the launcher knows.
type front struct {
	plan plan
	log  *eventlog.Logger
	link *link
	// watches holds what the keeper cannot watch for itself.
	watches *watch.Set
	// adopts says that, if the keeper dies, our descendants are the tree.
	adopts bool

	// What the keeper has told us.
	command  proc.Info
	progress progress
	cause    cause
	outcome  *Outcome

	keeperStatus *syscall.WaitStatus
}

func runFront(config *Config, hooks Hooks, log *eventlog.Logger) Outcome {
	f := &front{log: log}
	attached, foreground := terminal.Status()
	if err := f.start(config, hooks, attached); err != nil {
		return fail(log, spawn.ExitFailure, err)
	}
	if foreground {
		defer terminal.Reclaim()
	}
	f.relay()
	if f.outcome != nil {
		return *f.outcome
	}
	return f.takeOver()
}

func (f *front) start(config *Config, hooks Hooks, hasTerminal bool) error {
	run := fmt.Sprintf("%016x", rand.Uint64())
	f.plan = newPlan(config, f.log, hasTerminal)
	f.plan.Run, f.plan.Environment = run, tree.WithRun(f.plan.Environment, run)
	watched, err := watch.Resolve(config.Watch)
	if err != nil {
		return err
	}
	if err := f.shareWatches(watched, hooks); err != nil {
		return err
	}
	// A keeper on a terminal leaves our session later; see launch.
	attr := &syscall.SysProcAttr{Setsid: !hasTerminal}
	if err := f.prepareBoundaries(attr); err != nil {
		return err
	}
	// Children from before an exec are not the tree, and neither are their
	// orphans, which we could not tell from the keeper's.
	f.adopts = platform.AdoptOrphans() == nil && !tree.HasChildren()

	spawn.Inheritable(f.log.Fd())
	f.plan.Keeper.PID, f.link, err = f.plan.spawnSelf(keeperName, attr)
	if err != nil && config.Contain == PIDNamespace {
		return unavailable(PIDNamespace, fmt.Errorf("%w; %s", err, pidns.Remedy))
	} else if err != nil {
		return fmt.Errorf("%w; check the limits on processes and open files, and that diewith may execute its own file", err)
	}
	// The keeper's runtime is starting meanwhile, so the rest costs no time.
	// It hears where the record will be before there is one to leave behind.
	record := f.newRecord(watched.Launcher())
	send(f.link, &f.plan)
	f.writeRecord(record)
	reserveThreads()
	send(f.link, &message{Kind: messageGo})
	signals.CatchRest()
	spawn.Release(f.log.Fd())
	return nil
}

func newPlan(config *Config, log *eventlog.Logger, hasTerminal bool) plan {
	p := plan{
		Config: *config, Environment: os.Environ(), Front: os.Getpid(), LogFd: log.Fd(),
		Placement: OwnSession,
	}
	p.Group, _ = unix.Getpgid(0)
	p.Session, _ = unix.Getsid(0)
	if hasTerminal {
		p.Placement = SharedGroup
	}
	return p
}

// shareWatches leaves the watching to the keeper, which saves a hop, as far as
// the keeper is able.
func (f *front) shareWatches(watched watch.Plan, hooks Hooks) (err error) {
	ours := watched
	ours.Targets = nil
	f.plan.Watch = watched
	switch {
	case watched.Backend == watch.Pidfd:
		for _, target := range watched.Targets {
			spawn.Inheritable(target.Handle)
		}
	case f.plan.Config.Contain == PIDNamespace || proc.Check() != nil:
		ours.Targets, f.plan.Watch.Targets = watched.Targets, nil
	case watched.Backend != watch.BPF && len(watched.Targets) > 0 && watched.Targets[0].Role == watch.Parent:
		// The parent-death signal comes to us, and our getppid costs far less than
		// the keeper's reading of the table. That is a backstop for when we are stopped.
		ours.Targets = watched.Targets[:1]
	}
	f.watches, err = watch.Start(ours, hooks.WatchExit)
	return err
}

// prepareBoundaries checks what the config asks of the system, before anything
// is started.
func (f *front) prepareBoundaries(keeper *syscall.SysProcAttr) error {
	config := &f.plan.Config
	if config.Spare.Any() && proc.Check() != nil {
		return fmt.Errorf("cannot tell which processes to spare: %w; mount /proc, or drop --spare and --spare-detached", proc.Check())
	}
	if config.Contain == "" {
		return nil
	}
	err := platform.RequireLinux()
	switch {
	case err != nil:
		err = fmt.Errorf("%w; drop the flag", err)
	case config.Contain == Cgroup:
		f.plan.Cgroup, err = cgroup.For(f.plan.Run)
	default:
		pidns.Unshare(keeper)
	}
	return unavailable(config.Contain, err)
}

func unavailable(containment Containment, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("--contain %s is unavailable: %w", containment, err)
}

// takeOver ends the tree in the place of a keeper that was killed.
func (f *front) takeOver() Outcome {
	s := newSupervisor(&f.plan, f.log, f.adopts)
	s.command, s.progress, s.cause = f.command, f.progress, f.cause
	if f.plan.Config.Contain == PIDNamespace {
		s.command = proc.Info{} // its PID was of a namespace that is no more
	}
	keeper := f.plan.Keeper.PID
	s.resume(cause{Reason: "keeper", Text: fmt.Sprintf("diewith's keeper (%d) was killed", keeper), PID: keeper})
	outcome := s.run()
	if !s.progress.StatusKnown && f.keeperStatus.Signaled() {
		return f.plan.Config.outcomeOf(*f.keeperStatus)
	}
	return outcome
}

// awaitKeeper reaps a keeper that has said its last word.
func (f *front) awaitKeeper() {
	for {
		if _, err := unix.Wait4(f.plan.Keeper.PID, nil, 0, nil); !errors.Is(err, unix.EINTR) {
			return
		}
	}
}
