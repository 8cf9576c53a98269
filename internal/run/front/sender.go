package front

import (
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

// inTree also says yes for a sender that has gone, as a script's /bin/kill has.
func (f *front) inTree(sender int) bool {
	ancestors, err := proc.Ancestors(sender)
	return sender != 0 && (err != nil || slices.Contains(ancestors, f.plan.Keeper.PID))
}
