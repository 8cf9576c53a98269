package launch

import (
	"os"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/end/result"
	"github.com/diewith/diewith/internal/end/watch"
	"github.com/diewith/diewith/internal/sys/proc"
	"github.com/diewith/diewith/internal/sys/signals"
	"github.com/diewith/diewith/internal/sys/terminal"
)

// Placement is where the command stands for job control.
type Placement uint8

// The placements.
const (
	// SharedGroup leaves it in the front's process group, where a direct run would be.
	SharedGroup Placement = iota
	// OwnGroup also gives it the terminal, if that is our stdin and ours to give.
	OwnGroup
	// NewGroup makes it a member, but not the leader, of a group that holds nothing else.
	NewGroup
	// OwnSession makes it the leader of a session with no terminal.
	OwnSession
	// OwnSessionWithTerminal hands the terminal over, if we lead its session.
	OwnSessionWithTerminal
)

// Front is the process that the launcher started, which stands where the command would in a direct
// run. As PID 1 or a stand-in, it is diewith's only process.
type Front struct {
	PID, Group, Session int
	// Terminal says that it has a controlling terminal, and Foreground that its
	// group was in the foreground.
	Terminal, Foreground bool
}

// Here returns this process as a Front.
func Here() Front {
	front := Front{PID: os.Getpid()}
	front.Group, _ = unix.Getpgid(0)
	front.Session, _ = proc.Session(0)
	front.Terminal, front.Foreground = terminal.Status()
	return front
}

// Place chooses a placement. With no terminal, the command leads a session or a
// group only if the front does, as that decides whether it may call setsid or
// setpgid, and whether a terminal that it opens becomes its own.
//
// On a terminal the command shares the front's group,
// as it would share its launcher's or its pipeline's in a direct run. The exception
// is a front that is a whole foreground job, unless mustShare. The command would
// then lead the foreground group, and programs such as timeout rely on that: they
// call setpgid(0, 0), which would otherwise put them in the background.
//
//	The front                                     The command
//	No terminal; leads its session, or is PID 1   OwnSession
//	No terminal; leads its group                  OwnGroup, in the keeper's new session
//	No terminal; leads nothing                    NewGroup, in the keeper's new session
//	Leads the foreground group, with stdin and    OwnGroup, in the foreground
//	stdout on the terminal
//	In a pipeline, a script or the background     SharedGroup
func (f Front) Place(mustShare bool) Placement {
	switch {
	case !f.Terminal && (f.Session == f.PID || f.PID == 1):
		return OwnSession
	case !f.Terminal && f.Group == f.PID:
		return OwnGroup
	case !f.Terminal:
		return NewGroup
	case !mustShare && f.Group == f.PID && terminal.HeldOn(unix.Stdin) && terminal.HeldOn(unix.Stdout):
		return OwnGroup
	}
	return SharedGroup
}

// GuardTerminal returns a function to call after the run. It takes the foreground
// back if that was ours. It also restores the terminal's modes after a death by a
// signal, as a shell does when it sees one.
func (f Front) GuardTerminal() (restore func(result.Status)) {
	restoreModes := func() {}
	// The modes are ours to restore only if no host or pager shares the terminal.
	if f.Foreground && f.Group == f.PID && watch.CheckDescriptor(unix.Stdout) != nil {
		restoreModes = terminal.SaveModes()
	}
	return func(status result.Status) {
		if f.Foreground {
			terminal.Reclaim()
		}
		if status.Signal() != 0 {
			restoreModes()
		}
	}
}

// orphaned reports whether the front's process group has no parent in another
// group of its session. Nobody is then there to resume it, so the kernel does not
// let SIGTSTP stop it.
func (f Front) orphaned() bool {
	if f.Session == f.Group {
		return true
	}
	ancestors, err := proc.Ancestors(f.PID)
	for _, pid := range ancestors {
		if info, err := proc.Read(pid); err != nil || info.PGID != f.Group {
			return err == nil && info.SID != f.Session
		}
	}
	return err == nil
}

func (s *Started) attributes() *syscall.SysProcAttr {
	attr := &syscall.SysProcAttr{Setsid: s.Placement >= OwnSession}
	switch {
	case s.Placement == OwnGroup:
		attr.Setpgid, attr.Foreground = true, terminal.HeldOn(unix.Stdin)
	case s.Placement == OwnSessionWithTerminal && s.Front.Session == s.Front.PID && terminal.HeldOn(unix.Stdin):
		if !terminal.Release() {
			// On macOS and the BSDs a session's leader cannot give its terminal up.
			s.Placement = OwnGroup
			return s.attributes()
		}
		attr.Setctty = true
		s.Echoes = slices.DeleteFunc([]syscall.Signal{unix.SIGHUP, unix.SIGCONT}, signals.WasIgnored)
	}
	return attr
}
