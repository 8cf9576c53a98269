package front

import (
	"os"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/run/link"
	"github.com/diewith/diewith/internal/sys/proc"
	"github.com/diewith/diewith/internal/sys/signals"
	"github.com/diewith/diewith/internal/sys/terminal"
)

// audienceOf says who else has had a signal that came to us.
// senders holds what the witness has seen in this batch. It sees several of one
// signal as one, so its answer stands for them all.
func (f *front) audienceOf(arrival signals.Arrival, senders map[syscall.Signal]int) link.Audience {
	if sender, saw := f.witness.Saw(arrival.Signal); saw {
		senders[arrival.Signal] = sender
	}
	sender, toGroup := senders[arrival.Signal]
	switch {
	case f.plan.Launch.Origin.Terminal && terminal.SentToGroup(arrival):
		return link.TerminalToGroup
	case toGroup && f.inTree(sender):
		return link.TreeToGroup
	// With no witness, a SIGCONT on a terminal is taken for the shell's.
	case toGroup, arrival.Signal == unix.SIGCONT && f.witness == nil && f.plan.Launch.Origin.Terminal:
		return link.OutsiderToGroup
	}
	return link.FrontAlone
}

// inTree has to guess about a sender that has exited, as /bin/kill does at once. A
// group without our parent is a job, and jobs are signalled from outside. If our
// parent has had the signal too, whether it dies of it can decide.
func (f *front) inTree(sender int) bool {
	if sender == 0 {
		return false // it is outside our PID namespace
	}
	if ancestors, err := proc.Ancestors(sender); err == nil {
		return slices.Contains(ancestors, f.plan.Keeper.PID)
	}
	group, err := proc.Group(os.Getppid())
	return err == nil && group == f.plan.Launch.Origin.Group
}
