package launch

import (
	"os"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/proc"
	"github.com/diewith/diewith/internal/signals"
	"github.com/diewith/diewith/internal/terminal"
)

// Placement is where the command stands for job control.
type Placement uint8

// The placements.
const (
	// SharedGroup leaves it in the front's process group, where a direct run would be.
	SharedGroup Placement = iota
	// OwnGroup also gives it the terminal, if that is our stdin and ours to give.
	OwnGroup
	// OwnSession is for when there is no terminal.
	OwnSession
	// OwnSessionWithTerminal hands the terminal over, if we lead its session.
	OwnSessionWithTerminal
)

// Origin is the process that the launcher started, which stands where the
// command would in a direct run.
type Origin struct {
	PID, Group, Session int
	// Terminal says that it has a controlling terminal, and Foreground that its
	// group was in the foreground.
	Terminal, Foreground bool
}

// Here returns this process as an Origin.
func Here() Origin {
	origin := Origin{PID: os.Getpid()}
	origin.Group, _ = unix.Getpgid(0)
	origin.Session, _ = unix.Getsid(0)
	origin.Terminal, origin.Foreground = terminal.Status()
	return origin
}

// Place chooses a placement. On a terminal the command shares the front's group,
// as it would share its launcher's or its pipeline's in a direct run. The exception
// is a front that is a whole foreground job, unless mustShare. The command would
// then lead the foreground group, and programs such as timeout rely on that: they
// call setpgid(0, 0), which would otherwise put them in the background.
func (o Origin) Place(mustShare bool) Placement {
	switch {
	case !o.Terminal:
		return OwnSession
	case !mustShare && o.Group == o.PID && terminal.HeldOn(unix.Stdin) && terminal.HeldOn(unix.Stdout):
		return OwnGroup
	}
	return SharedGroup
}

// RestoreTerminal takes the foreground back after the run, if it was ours.
func (o Origin) RestoreTerminal() {
	if o.Foreground {
		terminal.Reclaim()
	}
}

// underShell reports whether the front's parent is in its session. If not, the
// front's group is orphaned: nobody is there to resume it, so the kernel does
// not let a terminal stop it.
func (o Origin) underShell() bool {
	if o.Session == o.PID {
		return false
	}
	front, err := proc.Read(o.PID)
	if err != nil {
		return true
	}
	session, err := unix.Getsid(front.PPID)
	return err != nil || session == o.Session
}

func (j *Job) attributes() *syscall.SysProcAttr {
	attr := &syscall.SysProcAttr{Setsid: j.Placement >= OwnSession}
	switch {
	case j.Placement == OwnGroup:
		attr.Setpgid, attr.Foreground = true, terminal.HeldOn(unix.Stdin)
	case j.Placement == OwnSessionWithTerminal && j.Origin.Session == j.Origin.PID && terminal.HeldOn(unix.Stdin) && terminal.Release():
		attr.Setctty = true
		j.Echoes = slices.DeleteFunc([]syscall.Signal{unix.SIGHUP, unix.SIGCONT}, signals.WasIgnored)
	}
	return attr
}
