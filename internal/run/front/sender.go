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

// audienceOf says who else was sent a signal that came to us. senders has the signals that the witness
// has seen in this batch. The witness cannot count repeats of a signal, so its one answer is used for
// them all.
func (f *front) audienceOf(arrival signals.Arrival, senders map[syscall.Signal]int) link.Audience {
	if sender, saw := f.witness.Saw(arrival.Signal); saw {
		senders[arrival.Signal] = sender
	}
	sender, toGroup := senders[arrival.Signal]
	switch {
	case f.plan.Launch.Front.Terminal && terminal.SentToGroup(arrival):
		return link.TerminalToGroup
	case toGroup && f.inTree(sender):
		return link.TreeToGroup
	// With no witness, a SIGCONT on a terminal is taken for the shell's.
	case toGroup, arrival.Signal == unix.SIGCONT && f.witness == nil && f.plan.Launch.Front.Terminal:
		return link.OutsiderToGroup
	}
	return link.FrontAlone
}

// inTree reports whether the sender of a signal to our group is in the tree. A sender such as
// /bin/kill has exited by now, and then this is a guess. If our parent is in another group, we are a
// shell's job, and jobs are signalled from outside. If our parent is in the group, it had the signal
// too, and we will stop anyway if it dies.
func (f *front) inTree(sender int) bool {
	if sender == 0 {
		return false // it is outside our PID namespace
	}
	if ancestors, err := proc.Ancestors(sender); err == nil {
		return slices.Contains(ancestors, f.plan.Keeper.PID)
	}
	group, err := proc.Group(os.Getppid())
	return err == nil && group == f.plan.Launch.Front.Group
}
