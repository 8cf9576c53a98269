package engine

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/eventlog"
	"github.com/diewith/diewith/internal/pidns"
	"github.com/diewith/diewith/internal/platform"
	"github.com/diewith/diewith/internal/signals"
	"github.com/diewith/diewith/internal/spawn"
)

func runKeeper(front *link, hooks Hooks) Outcome {
	setProcessName(keeperName) // while we are still on the first thread
	catchErr := signals.Catch()
	reserveThreads()
	var (
		p     plan
		start message
	)
	if !await(front, &p) || !await(front, &start) {
		p.Record.Remove()
		return Outcome{Code: spawn.ExitFailure}
	}
	// From here on, a front that does not read must not hold us up.
	_ = unix.SetNonblock(front.fd, true)
	if p.LogFd != unix.Stderr {
		unix.CloseOnExec(p.LogFd)
	}
	for _, target := range p.Watch.Targets {
		unix.CloseOnExec(target.Handle)
	}
	log := eventlog.New(p.Config.Log, p.LogFd)
	err := catchErr
	if err == nil && p.Config.Contain == PIDNamespace {
		if err = pidns.Enter(); err != nil {
			err = unavailable(PIDNamespace, fmt.Errorf("%w; %s", err, pidns.Remedy))
		}
	}
	var outcome Outcome
	if err != nil {
		p.Record.Remove()
		outcome = fail(log, spawn.ExitFailure, err)
	} else {
		s := newSupervisor(&p, log, os.Getpid() == 1 || platform.AdoptOrphans() == nil)
		s.front = front
		outcome = s.launchAndRun(hooks)
		s.wakeFront()
	}
	log.Flush()
	send(front, &message{Kind: messageFinished, Outcome: outcome})
	return outcome
}

// tell sends the front a message, if we are a keeper.
func (s *supervisor) tell(m *message) {
	if s.front != nil {
		send(s.front, m)
	}
}

// wakeFront continues a front that may be stopped, where that is needed.
func (s *supervisor) wakeFront() {
	// If it is still our parent, the number is still the front's.
	if (s.frontSuspended || s.progress.State.Abandoned) && os.Getppid() == s.plan.Front {
		_ = unix.Kill(s.plan.Front, unix.SIGCONT)
	}
	s.frontSuspended = false
}
