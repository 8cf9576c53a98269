package launch

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/end/watch"
	"github.com/diewith/diewith/internal/run/link"
	"github.com/diewith/diewith/internal/sys/proc"
	"github.com/diewith/diewith/internal/sys/signals"
	"github.com/diewith/diewith/internal/sys/spawn"
)

// gate is a process that stands where the command belongs, and becomes the command
// when it is told to. Go offers no way to act between a fork and an exec. A gate
// whose keeper is killed first dies too.
type gate interface {
	// open execs the command. After an error, the gate exits once it is closed.
	open(command Command, environment []string) error
	close()
}

func (o *Options) startThroughGate(started *Started, attr *syscall.SysProcAttr, leaveSession bool, beforeExec func(*Started)) error {
	gate, pid, err := o.startForkGate(attr)
	if gate == nil && err == nil {
		gate, pid, err = o.startProgramGate(attr)
	}
	if err != nil {
		return err
	}
	if leaveSession {
		started.leaveSession()
	}
	o.Scheduling.giveTo(pid)
	child := started.adopt(pid, o.Program(), attr.Pgid)
	if beforeExec != nil {
		beforeExec(started)
	}
	err = gate.open(o.Command, o.environmentFor(pid))
	gate.close()
	if err != nil {
		child.Wait()
	}
	return err
}

// awaitAnswer waits for a gate to answer, or to close its socket by a successful exec.
// It gives up on a gate that has been stopped, since the launcher must be watched. A
// failure then still shows in the gate's exit status.
func awaitAnswer(gate int, socket unix.PollFd) (ready bool) {
	fds := []unix.PollFd{socket}
	for {
		watch.Await(fds, 100*time.Millisecond)
		if fds[0].Revents != 0 {
			return true
		}
		if info, err := proc.Read(gate); err == nil && info.Stopped {
			return false
		}
	}
}

// leaveSession takes the keeper out of the front's session. Another group in the same
// session would not do: it would keep the command's group from being orphaned, and
// Ctrl-Z could then stop a job that no shell is there to resume.
func (s *Started) leaveSession() {
	_, _ = unix.Setsid()
	// Until now we were in the group, and the command was not there to be signalled.
	for _, arrival := range signals.Take(nil) {
		if sig := arrival.Signal; sig == unix.SIGTERM || s.Placement == SharedGroup && sig != unix.SIGCHLD {
			s.Missed = append(s.Missed, sig)
		}
	}
}

// GateName is the first argument of a programGate.
const GateName = "diewith-gate"

// programGate is a gate that is this binary, started again. It works on every system.
type programGate struct {
	pid  int
	link *link.Link
}

// gateOrder tells a programGate what to exec.
type gateOrder struct {
	Command
	Environment []string
}

func (o *Options) startProgramGate(attr *syscall.SysProcAttr) (_ gate, pid int, _ error) {
	pid, toGate, err := link.Spawn(o.Executable, GateName, o.Environment, attr)
	if err != nil && o.Cgroup != "" {
		err = noCgroup(fmt.Errorf("%w; it needs clone3, which some seccomp profiles refuse", err))
	}
	return programGate{pid, toGate}, pid, err
}

func (g programGate) open(command Command, environment []string) error {
	link.Send(g.link, &gateOrder{command, environment})
	var failure spawn.Failure
	if awaitAnswer(g.pid, g.link.PollFd()) && link.Await(g.link, &failure) {
		return failure
	}
	return nil
}

func (g programGate) close() { g.link.Close() }

// ServeGate is a programGate's main. It returns only if the exec fails.
func ServeGate(keeper *link.Link) (code int) {
	signals.Uncatch()
	var order gateOrder
	if !link.Await(keeper, &order) {
		signals.Raise(unix.SIGKILL) // the keeper was killed, which is the status that the front should give
		return spawn.ExitFailure
	}
	err := order.Preparation.apply()
	if err == nil {
		err = order.run(order.Environment, func(path string, args []string) error { return syscall.Exec(path, args, order.Environment) })
	}
	failure := spawn.FailureOf(err)
	link.Send(keeper, &failure)
	return failure.Code
}

// isNamedBy reports whether an environment entry is one of systemd's that says
// which process the rest are meant for, and names the front.
func (f Front) isNamedBy(entry string) bool {
	name, value, _ := strings.Cut(entry, "=")
	return (name == "LISTEN_PID" || name == "WATCHDOG_PID" || name == "SYSTEMD_EXEC_PID") && value == strconv.Itoa(f.PID)
}

// environmentFor readdresses those entries to the command.
func (o *Options) environmentFor(command int) []string {
	activated := slices.Contains(o.Environment, "LISTEN_PID="+strconv.Itoa(o.Front.PID))
	environment := make([]string, 0, len(o.Environment))
	for _, entry := range o.Environment {
		switch name, _, _ := strings.Cut(entry, "="); {
		case o.Front.isNamedBy(entry):
			environment = append(environment, name+"="+strconv.Itoa(command))
		case activated && name == "LISTEN_PIDFDID": // optional, and it names the front too
		default:
			environment = append(environment, entry)
		}
	}
	return environment
}
