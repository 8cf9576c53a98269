package engine

import (
	"fmt"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/cgroup"
	"github.com/diewith/diewith/internal/eventlog"
	"github.com/diewith/diewith/internal/proc"
	"github.com/diewith/diewith/internal/signals"
	"github.com/diewith/diewith/internal/spawn"
	"github.com/diewith/diewith/internal/terminal"
	"github.com/diewith/diewith/internal/watch"
)

// launchAndRun starts the command and supervises it to the end.
func (s *supervisor) launchAndRun(hooks Hooks) Outcome {
	code, err := spawn.ExitFailure, s.startWatching(hooks)
	if err == nil {
		s.startTrace(hooks)
		code, err = s.launch()
	}
	if err != nil {
		s.yieldTerminal()
		s.cleanUp()
		return fail(s.log, code, err)
	}
	// From here on nothing is an error: there is a tree to see to its end.
	s.announce()
	signals.CatchRest()
	s.yieldTerminal()
	keep := []int{s.config.WatchFd}
	if s.plan.Front == 1 {
		// Cron jobs and health checks write to /proc/1/fd/1 to reach the
		// container's log.
		keep = append(keep, unix.Stdout)
	}
	spawn.Release(keep...)
	return s.run()
}

func (s *supervisor) startWatching(hooks Hooks) (err error) {
	if s.watches, err = watch.Start(s.plan.Watch, hooks.WatchExit); err != nil {
		return err
	}
	if dead, found := s.watches.Check(); found {
		return dead.Gone()
	}
	if s.config.WatchFd >= 0 {
		s.hangup, err = watch.NewHangup(s.config.WatchFd)
	}
	return err
}

// launch returns the exit status that goes with its error.
func (s *supervisor) launch() (code int, err error) {
	attr := s.placeCommand()
	if s.plan.Cgroup != "" {
		group, err := s.plan.Cgroup.Create()
		if err != nil {
			return spawn.ExitFailure, unavailable(Cgroup, err)
		}
		defer group.Close()
		cgroup.SpawnInto(attr, group)
	}
	// The keeper must be out of the front's process group before the command can
	// fork. It stays in the session only to keep a group of the command's own from
	// being orphaned, which would make it deaf to Ctrl-Z.
	leaveSession := s.front != nil && s.plan.Placement != OwnSession
	if leaveSession && s.plan.Placement == OwnGroup && s.plan.underShell() {
		leaveSession = unix.Setpgid(0, 0) != nil
	}
	if leaveSession || s.plan.Cgroup != "" || slices.ContainsFunc(s.plan.Environment, s.plan.namesFront) {
		return s.launchThroughGate(attr, leaveSession)
	}
	err = spawn.Search(s.config.file(), s.config.Args, s.plan.Environment, func(path string, args []string) (err error) {
		s.command.PID, err = syscall.ForkExec(path, args, &syscall.ProcAttr{Env: s.plan.Environment, Files: standardFiles(), Sys: attr})
		return err
	})
	if err != nil {
		return spawn.Explain(s.config.file(), err)
	}
	return 0, nil
}

func (s *supervisor) placeCommand() *syscall.SysProcAttr {
	if s.plan.Placement == SharedGroup && !s.config.Init.Enabled && s.isWholeJob() {
		s.plan.Placement = OwnGroup
	}
	attr := &syscall.SysProcAttr{}
	switch s.plan.Placement {
	case OwnGroup:
		attr.Setpgid, attr.Foreground = true, terminal.HeldOn(unix.Stdin)
	case OwnSession:
		attr.Setsid = true
		if s.config.Init.Enabled && s.plan.Session == s.plan.Front && terminal.HeldOn(unix.Stdin) && terminal.Release() {
			attr.Setctty = true
			s.expected = slices.DeleteFunc([]syscall.Signal{unix.SIGHUP, unix.SIGCONT}, signals.WasIgnored)
		}
	case SharedGroup:
	}
	return attr
}

// yieldTerminal prepares us for a command that has the foreground to itself.
func (s *supervisor) yieldTerminal() {
	if s.plan.Placement == OwnGroup {
		terminal.AllowBackgroundUse()
	}
}

// announce tells the front and the ledger who the command is.
func (s *supervisor) announce() {
	s.startedAt = now()
	pid := s.command.PID
	if s.front != nil {
		// As our unreaped child it is still there to read, even if it has exited.
		s.command, _ = proc.Read(pid)
		s.command.PID, s.command.PGID, s.command.SID = pid, pid, pid
		if s.plan.Placement != OwnSession {
			s.command.SID = s.plan.Session
		}
		if s.plan.Placement == SharedGroup {
			s.command.PGID = s.plan.Group
		}
		s.tell(&message{Kind: messageStarted, Command: s.command})
		if s.config.Contain != PIDNamespace {
			s.plan.recordSpawn(s.command)
		}
	}
	if s.log.Wants(eventlog.Verbose) {
		backend := string(s.plan.Watch.Backend)
		text := fmt.Sprintf("started %s (%d)", s.config.file(), pid)
		if backend != "" {
			text += ", watching with " + backend
		}
		s.log.Log(eventlog.Entry{
			Level: eventlog.Verbose, Event: "start", PID: pid, Message: text,
			Fields: []eventlog.Field{eventlog.String("backend", backend)},
		})
	}
	if !s.adopts && proc.Check() != nil {
		s.log.Logf(eventlog.Notice, "warning", pid, "only the command's process group will be ended: %v", proc.Check())
	}
}
