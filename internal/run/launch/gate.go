package launch

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/end/tree"
	"github.com/diewith/diewith/internal/end/watch"
	"github.com/diewith/diewith/internal/run/link"
	"github.com/diewith/diewith/internal/sys/proc"
	"github.com/diewith/diewith/internal/sys/signals"
	"github.com/diewith/diewith/internal/sys/spawn"
)

// GateName is the first argument of a gate. That is this binary, started where the
// command belongs, which execs the command when it is told to. Go offers no other
// way to act between a fork and an exec.
const GateName = "diewith-gate"

// gateOrder tells a gate what to exec.
type gateOrder struct {
	Command
	Environment []string
}

func (o *Options) startThroughGate(job *Job, attr *syscall.SysProcAttr, leaveSession bool) (pid int, _ error) {
	pid, gate, err := link.Spawn(o.Executable, GateName, o.Environment, attr)
	if err != nil && o.Cgroup != "" {
		return 0, noCgroup(fmt.Errorf("%w; it needs clone3, which some seccomp profiles refuse", err))
	} else if err != nil {
		return 0, err
	}
	defer gate.Close()
	if leaveSession {
		// Another group in the same session would not do. It would keep the
		// command's group from being orphaned, and Ctrl-Z could then stop a job
		// that no shell is there to resume.
		_, _ = unix.Setsid()
		// Until now we were in the group, and the command was not there to be signalled.
		for _, arrival := range signals.Take(nil) {
			if sig := arrival.Signal; sig == unix.SIGTERM || job.Placement == SharedGroup && sig != unix.SIGCHLD {
				job.Missed = append(job.Missed, sig)
			}
		}
	}
	o.Scheduling.giveTo(pid)
	link.Send(gate, &gateOrder{o.Command, o.environmentFor(pid)})
	// A successful exec closes the link. If the gate is slow or has been stopped,
	// go on without the answer: a failure still shows in its exit status.
	fds := []unix.PollFd{gate.PollFd()}
	for deadline := time.Now().Add(time.Second); fds[0].Revents == 0 && time.Until(deadline) > 0; {
		watch.Await(fds, time.Until(deadline))
	}
	var failure spawn.Failure
	if fds[0].Revents != 0 && link.Await(gate, &failure) {
		tree.Spawned(proc.Info{Identity: proc.Identity{PID: pid}}).Wait()
		return 0, failure
	}
	return pid, nil
}

// ServeGate is a gate's main. It returns only if the exec fails.
func ServeGate(keeper *link.Link) (code int) {
	signals.Uncatch()
	var order gateOrder
	if !link.Await(keeper, &order) {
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
func (o Origin) isNamedBy(entry string) bool {
	name, value, _ := strings.Cut(entry, "=")
	return (name == "LISTEN_PID" || name == "WATCHDOG_PID" || name == "SYSTEMD_EXEC_PID") && value == strconv.Itoa(o.PID)
}

// environmentFor readdresses those entries to the command.
func (o *Options) environmentFor(command int) []string {
	activated := slices.Contains(o.Environment, "LISTEN_PID="+strconv.Itoa(o.Origin.PID))
	environment := make([]string, 0, len(o.Environment))
	for _, entry := range o.Environment {
		switch name, _, _ := strings.Cut(entry, "="); {
		case o.Origin.isNamedBy(entry):
			environment = append(environment, name+"="+strconv.Itoa(command))
		case activated && name == "LISTEN_PIDFDID": // optional, and it names the front too
		default:
			environment = append(environment, entry)
		}
	}
	return environment
}
