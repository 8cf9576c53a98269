package standin

import (
	"errors"
	"runtime"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/end/drive"
	"github.com/diewith/diewith/internal/end/result"
	"github.com/diewith/diewith/internal/end/stop"
	"github.com/diewith/diewith/internal/end/tree"
	"github.com/diewith/diewith/internal/end/watch"
	"github.com/diewith/diewith/internal/format/eventlog"
	"github.com/diewith/diewith/internal/run/launch"
	"github.com/diewith/diewith/internal/run/self"
	"github.com/diewith/diewith/internal/sys/platform"
	"github.com/diewith/diewith/internal/sys/signals"
	"github.com/diewith/diewith/internal/sys/spawn"
	"github.com/diewith/diewith/internal/sys/title"
)

// Options say which init's behaviour is wanted.
type Options struct {
	Args      []string
	Placement launch.Placement
	Subreaper bool
	// Group forwards signals to the command's process group.
	Group    bool
	Rewrites signals.Rewrites
	// ParentSignal is forwarded when our parent dies; 0 watches nothing.
	ParentSignal syscall.Signal
	// SuspendSelf stops us after forwarding SIGTSTP, SIGTTIN or SIGTTOU.
	SuspendSelf bool
	// TermOnExit gives the command's group SIGTERM once the command has exited.
	TermOnExit bool
	// WarnOnReap logs each orphan that is reaped.
	WarnOnReap bool
	Level      eventlog.Level
}

type standIn struct {
	Options
	log    *eventlog.Logger
	job    *launch.Started
	parent *watch.Set
}

// Run runs the command and returns when it has exited. It has logged any failure.
func Run(options Options) result.Result {
	runtime.LockOSThread()
	title.HideArguments()
	if err := self.ReserveDescriptors(self.LoneDescriptors, 0); err != nil {
		return result.Unstarted(eventlog.New(eventlog.Options{Level: options.Level, Unqueued: true}, unix.Stderr), err)
	}
	s := &standIn{Options: options, log: eventlog.New(eventlog.Options{Level: options.Level}, unix.Stderr)}
	defer s.log.Flush()
	front := launch.Here()
	defer front.GuardTerminal()(result.Status{})
	if err := s.start(front); err != nil {
		return result.Unstarted(s.log, err)
	}
	command := s.job.Command.(*tree.Child)
	if last := s.Rewrites.Apply(unix.SIGTERM); s.TermOnExit && last != 0 {
		command.BeforeReap = func(result.Status) { command.SignalGroup(last) }
	}
	var (
		fds      []unix.PollFd
		arrivals []signals.Arrival
	)
	for !command.Status().Known {
		fds = s.parent.AppendFds(append(fds[:0], signals.PollFd()))
		s.parent.Await(fds, stop.Forever)
		s.onParent(s.parent.Poll(fds[1:]))
		arrivals = signals.Take(arrivals[:0])
		for _, arrival := range arrivals {
			s.onSignal(arrival.Signal)
		}
	}
	return result.Result{Status: command.Status()}
}

func (s *standIn) start(front launch.Front) error {
	if err := signals.Catch(); err != nil {
		return err
	}
	self.SettleRuntime()
	self.ReserveThreads()
	if s.Subreaper {
		// A stand-in signals no orphan, so it can do without them.
		if err := platform.AdoptOrphans(); errors.Is(err, errors.ErrUnsupported) {
			s.log.Logf(eventlog.Verbose, "warning", front.PID, "orphans go to the system's init: %v", err)
		} else if err != nil {
			return err
		}
	}
	watched, err := watch.Resolve(watch.Options{NoParent: s.ParentSignal == 0})
	if err == nil {
		s.parent, err = watch.Start(watched, nil)
	}
	if err == nil {
		options := launch.Options{Command: launch.Command{Args: s.Args}, Environment: spawn.Environment(), Front: front, Placement: s.Placement}
		s.job, err = launch.Start(options, launch.Hooks{})
	}
	if err != nil {
		return err
	}
	pid := s.job.Command.Info().PID
	s.log.Logf(eventlog.Verbose, "start", pid, "started %s (%d)", s.Args[0], pid)
	spawn.LeaveDirectory()
	if front.PID == 1 {
		spawn.Release(unix.Stdin, unix.Stdout) // others reach the command and the log through /proc/1/fd
	} else {
		spawn.Release()
	}
	return nil
}

func (s *standIn) onParent(_ watch.Target, died bool) {
	if died {
		s.forward(s.ParentSignal)
	}
}

func (s *standIn) onSignal(sig syscall.Signal) {
	switch i := slices.Index(s.job.Echoes, sig); {
	case i >= 0:
		s.job.Echoes = slices.Delete(s.job.Echoes, i, i+1)
	case sig == unix.SIGCHLD:
		s.onParent(s.parent.Check()) // it may be the parent-death signal
		s.reap()
	default:
		s.forward(sig)
	}
}

func (s *standIn) forward(sig syscall.Signal) {
	s.log.Logf(eventlog.Verbose, "signal", s.job.Front.PID, "received %s", signals.Name(sig))
	to, command := s.Rewrites.Apply(sig), s.job.Command.Member()
	reachedGroup := false
	if to != 0 && s.Group {
		reachedGroup = s.job.Command.SignalGroup(to)
	}
	if to != 0 && command != nil && !reachedGroup {
		drive.WarnIfRefused(s.log, command, to, command.Signal(to))
	}
	if s.SuspendSelf && signals.Suspends(sig) {
		signals.Raise(unix.SIGSTOP)
	}
}

func (s *standIn) reap() {
	for change, _ := tree.Reap(); change.PID != 0; change, _ = tree.Reap() {
		switch {
		case !change.Exited():
		case change.Child != nil:
			s.log.Logf(eventlog.Verbose, "command-exit", change.PID, "the command (%d) exited with status %d", change.PID, change.Child.Status().Code())
		case s.WarnOnReap:
			s.log.Logf(eventlog.Notice, "reap", change.PID, "reaped the orphan %d", change.PID)
		}
	}
}
