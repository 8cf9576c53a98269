package launch

import (
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/end/tree"
	"github.com/diewith/diewith/internal/sys/proc"
	"github.com/diewith/diewith/internal/sys/terminal"
)

// Started is a running command, and where it stands.
type Started struct {
	Command   tree.Command
	Front     Front
	Placement Placement
	// FrontGroup is Front.Group as our own PID namespace numbers it.
	FrontGroup int
	// Echoes are the signals that the kernel will send us because we gave up the terminal. They are
	// not for the command.
	Echoes []syscall.Signal
	// Missed are the signals that were sent to the command's group before the command was there to get
	// them.
	Missed []syscall.Signal

	// suspended says that we have passed on a signal that suspends, and no SIGCONT since.
	suspended bool
}

// FollowGroup deals with a signal that was sent to the front's whole group. The
// command has had it too, unless it is in a group of its own.
func (s *Started) FollowGroup(sig syscall.Signal) {
	if s.Front.Group == s.Front.PID && sig != unix.SIGTTIN && sig != unix.SIGTTOU {
		s.Command.SignalGroup(sig)
	}
}

// PassJobSignal passes on SIGCONT or a signal that suspends, which are meant for
// a whole group. It reports false if the caller should deal with it as any other.
func (s *Started) PassJobSignal(sig syscall.Signal, toGroup bool) (done bool) {
	command := s.Command.Info().PID
	wasSuspended := s.suspended
	s.suspended = sig != unix.SIGCONT && (wasSuspended || !toGroup)
	switch {
	case s.Placement != SharedGroup && (!toGroup || sig == unix.SIGCONT):
		if sig == unix.SIGCONT && s.Placement == OwnGroup && !s.Command.Exited() {
			terminal.Pass(s.Front.Group, command)
		}
		return s.Command.SignalGroup(sig)
	case sig == unix.SIGCONT && toGroup && !wasSuspended:
		info, err := proc.Read(command)
		return err == nil && !info.Stopped // then it has had this one
	}
	return false
}

// Stopped deals with the command's stop by sig, or its continuation if sig is 0.
// It reports whether the launcher should see the same happen to the front.
func (s *Started) Stopped(sig syscall.Signal) (mirror bool) {
	if (s.Placement == OwnGroup || s.Placement == NewGroup) && s.stoppedInError(sig) {
		s.Command.SignalGroup(unix.SIGCONT)
		return false
	}
	return s.Placement != OwnSession
}

// stoppedInError reports whether a direct run would not have been stopped by
// sig, and removes the cause.
func (s *Started) stoppedInError(sig syscall.Signal) bool {
	switch sig {
	case unix.SIGTSTP:
		return s.Front.orphaned()
	case unix.SIGTTIN, unix.SIGTTOU:
		// fg gives a running job the terminal, and sends no signal to say so.
		if !s.Front.Terminal && s.Front.orphaned() {
			return true
		}
		return terminal.Pass(s.Front.Group, s.Command.Info().PID)
	default:
		return false
	}
}
