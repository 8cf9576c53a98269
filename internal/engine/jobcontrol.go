package engine

import (
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/proc"
	"github.com/diewith/diewith/internal/signals"
	"github.com/diewith/diewith/internal/stop"
	"github.com/diewith/diewith/internal/terminal"
)

// On a terminal the command shares the front's process group, as it would share
// its launcher's or its pipeline's in a direct run. The exception is a front
// that is a whole foreground job. The command would then lead the foreground
// group, and programs such as timeout rely on that: they call setpgid(0, 0),
// which would otherwise put them in the background.

// isWholeJob reports whether the front leads the terminal's foreground group,
// with no pipeline after it.
func (s *supervisor) isWholeJob() bool {
	// Under --wait-all, Ctrl-C must reach us once the command's group is gone.
	// A PID namespace has no number for the front's group.
	return s.plan.Group == s.plan.Front && !s.config.WaitAll && s.config.Contain != PIDNamespace &&
		terminal.HeldOn(unix.Stdin) && terminal.HeldOn(unix.Stdout)
}

// underShell reports whether the front's parent is in its session. If not, the
// front's group is orphaned: nobody is there to resume it, so the kernel does
// not let a terminal stop it.
func (p *plan) underShell() bool {
	if p.Session == p.Front {
		return false
	}
	front, err := proc.Read(p.Front)
	if err != nil {
		return true
	}
	session, err := unix.Getsid(front.PPID)
	return err != nil || session == p.Session
}

// followTerminal deals with a signal that the terminal sent to the front's
// group. The command has had it too, unless it is in a group of its own.
func (s *supervisor) followTerminal(sig syscall.Signal) {
	if s.plan.Group != s.plan.Front || sig == unix.SIGTTIN || sig == unix.SIGTTOU {
		return
	}
	s.signalOwnGroup(sig)
}

// signalOwnGroup signals the group that the command leads, if there is one.
func (s *supervisor) signalOwnGroup(sig syscall.Signal) {
	if group, _ := unix.Getpgid(s.command.PID); group == s.command.PID && s.commandIsChild() {
		_ = unix.Kill(-group, sig)
	}
}

// passJobSignal passes on SIGCONT or a signal that suspends, which a shell
// sends to the front's whole group.
func (s *supervisor) passJobSignal(sig syscall.Signal) {
	switch {
	case s.plan.Placement == OwnGroup && s.commandIsChild():
		if sig == unix.SIGCONT {
			terminal.Pass(s.plan.Group, s.command.PID)
		}
		s.signalOwnGroup(sig)
	case s.plan.Placement == SharedGroup && sig == unix.SIGCONT && runs(s.command.PID):
		// The command has had this one.
	default:
		s.forward(sig)
	}
}

func runs(pid int) bool {
	info, err := proc.Read(pid)
	return err == nil && !info.Stopped
}

// onCommandSuspended has the front mirror a stop by sig, or end that if sig is
// 0. Without a terminal there is no job control to show it to.
func (s *supervisor) onCommandSuspended(sig syscall.Signal) {
	if s.config.Init.Enabled || s.plan.Placement == OwnSession {
		return
	}
	if s.plan.Placement == OwnGroup && s.stoppedInError(sig) {
		s.signalOwnGroup(unix.SIGCONT)
		return
	}
	if s.front == nil || s.progress.State.Phase >= stop.StoppingCommand {
		return
	}
	s.tell(&message{Kind: messageSuspended, Signal: sig})
	switch {
	case signals.OwnHandler:
	case sig != 0:
		s.frontSuspended = true
	case !runs(s.plan.Front): // one that runs would pass our SIGCONT on to the command
		s.wakeFront()
	}
}

// stoppedInError reports whether a direct run would not have been stopped by
// sig, and removes the cause.
func (s *supervisor) stoppedInError(sig syscall.Signal) bool {
	switch sig {
	case unix.SIGTSTP:
		return !s.plan.underShell()
	case unix.SIGTTIN, unix.SIGTTOU:
		// fg gives a running job the terminal, and sends no signal to say so.
		return terminal.Pass(s.plan.Group, s.command.PID)
	default:
		return false
	}
}
