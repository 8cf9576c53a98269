package engine

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/spawn"
	"github.com/diewith/diewith/internal/watch"
)

// A gate is this binary, started where the command belongs, that waits for the
// word and then execs the command. Go offers no other way to act between a fork
// and an exec.

// gateOrder is the word.
type gateOrder struct {
	File              string
	Args, Environment []string
}

func (s *supervisor) launchThroughGate(attr *syscall.SysProcAttr, leaveSession bool) (code int, _ error) {
	pid, gate, err := s.plan.spawnSelf(gateName, attr)
	if err != nil && s.plan.Cgroup != "" {
		return spawn.ExitFailure, unavailable(Cgroup, fmt.Errorf("%w; it needs clone3, which some seccomp profiles refuse", err))
	} else if err != nil {
		return spawn.ExitFailure, err
	}
	defer gate.close()
	if leaveSession {
		// Another group in the same session would not do. It would keep the
		// command's group from being orphaned, and Ctrl-Z could then stop a job
		// that no shell is there to resume.
		_, _ = unix.Setsid()
	}
	send(gate, &gateOrder{s.config.file(), s.config.Args, s.plan.environmentFor(pid)})
	// A successful exec closes the link. If the gate is slow or has been stopped,
	// go on without the answer: a failure still shows in its exit status.
	fds := []unix.PollFd{gate.pollFd()}
	for deadline := now() + time.Second; fds[0].Revents == 0 && now() < deadline; {
		watch.Await(fds, deadline-now())
	}
	var failure syscall.Errno
	if fds[0].Revents != 0 && await(gate, &failure) {
		_, _ = unix.Wait4(pid, nil, 0, nil)
		return spawn.Explain(s.config.file(), failure)
	}
	s.command.PID = pid
	return 0, nil
}

func runGate(keeper *link) (code int) {
	var order gateOrder
	if !await(keeper, &order) {
		return spawn.ExitFailure
	}
	err := spawn.Search(order.File, order.Args, order.Environment, func(path string, args []string) error {
		return syscall.Exec(path, args, order.Environment)
	})
	var failure syscall.Errno
	if errors.As(err, &failure) {
		send(keeper, &failure)
	}
	code, _ = spawn.Explain(order.File, err)
	return code
}

// namesFront reports whether an environment entry is one of systemd's that says
// which process the rest are meant for, and names the front.
func (p *plan) namesFront(entry string) bool {
	name, value, _ := strings.Cut(entry, "=")
	return (name == "LISTEN_PID" || name == "WATCHDOG_PID") && value == strconv.Itoa(p.Front)
}

// environmentFor readdresses those entries to the command.
func (p *plan) environmentFor(command int) []string {
	activated := p.namesFront("LISTEN_PID=" + os.Getenv("LISTEN_PID"))
	environment := make([]string, 0, len(p.Environment))
	for _, entry := range p.Environment {
		switch name, _, _ := strings.Cut(entry, "="); {
		case p.namesFront(entry):
			environment = append(environment, name+"="+strconv.Itoa(command))
		case activated && name == "LISTEN_PIDFDID": // optional, and it names the front too
		default:
			environment = append(environment, entry)
		}
	}
	return environment
}
