package tree

import (
	"cmp"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/sys/proc"
)

// A keeper that has an --on-stop command must outlive its tree in order to run it.
// So whoever stops it from outside kills neither the keeper nor what is below it. At
// the deadline it tells the keeper to do the killing, and waits for the command.

// OverdueSignal tells a keeper that its tree's grace period is over.
const OverdueSignal = syscall.SIGIO

const (
	onStopPrefix = "--on-stop-limit="
	// onStopMargin is the time that a keeper gets to kill its tree, and later an
	// --on-stop command that has run past its limit.
	onStopMargin = 10 * time.Second
)

// OnStopArgument is the last argument of a keeper whose --on-stop command may take
// that long. Unlike the ledger, it can be read by whoever can see the process.
func OnStopArgument(limit time.Duration) string { return onStopPrefix + limit.String() }

// onStopLimit reads what OnStopArgument wrote. It is 0 for any other process.
func onStopLimit(pid int) (limit time.Duration) {
	if args, _ := proc.Args(pid); len(args) > 1 && args[0] == KeeperName {
		if value, found := strings.CutPrefix(args[len(args)-1], onStopPrefix); found {
			limit, _ = time.ParseDuration(value)
		}
	}
	return limit
}

// onStops tracks the keepers that have an --on-stop command, and how long they have been waited for.
type onStops struct {
	nested map[proc.Identity]nestedKeeper
	// firstTold and lastTold are the first and the latest time that a keeper was sent OverdueSignal.
	firstTold, lastTold time.Duration
	system              System
	forgone             bool
}

// nestedKeeper is a keeper inside the tree. Its limit is 0 if it has no --on-stop command.
type nestedKeeper struct {
	limit time.Duration
	// front is its parent, which waits to pass on its exit status.
	front proc.Identity
}

func (o *onStops) inTime(limit time.Duration) bool {
	return !o.forgone && limit > 0 && (o.firstTold == 0 || o.system.Now()-o.firstTold-onStopMargin < limit)
}

// awaits reports whether a nested run is still at work. Its front gets a second
// in which to follow its keeper.
func (o *onStops) awaits(keeper proc.Identity) bool {
	return o.inTime(o.nested[keeper].limit) && (!keeper.GoneBy(o.system.Read(keeper.PID)) || o.system.Now()-o.lastTold < time.Second)
}

func (o *onStops) tell(keeper *Member) bool {
	o.lastTold = o.system.Now()
	o.firstTold = cmp.Or(o.firstTold, o.lastTold)
	return keeper.Signal(unix.SIGTERM, OverdueSignal, unix.SIGCONT) == nil
}

// note reports whether a member is a keeper whose --on-stop command still has time.
func (o *onStops) note(member *Member) bool {
	if member.pid < 0 {
		return false
	}
	// A keeper's limit is remembered, because its arguments vanish as it exits.
	nested, known := o.nested[member.Info().Identity]
	if !known && IsKeeper(member.Info()) {
		nested.limit = onStopLimit(member.pid)
		if member.Parent != nil {
			nested.front = member.Parent.Info().Identity
		}
		if o.nested == nil {
			o.nested = map[proc.Identity]nestedKeeper{}
		}
		o.nested[member.Info().Identity] = nested
	}
	return o.inTime(nested.limit)
}

// ForgoOnStop has the Ender wait for no --on-stop command from now on.
func (e *Ender) ForgoOnStop() { e.onStops.forgone = true }

// AwaitsOnStop reports whether a run inside the tree has still to finish its
// --on-stop command.
func (e *Ender) AwaitsOnStop() bool {
	for keeper := range e.onStops.nested {
		if e.onStops.awaits(keeper) {
			return true
		}
	}
	return false
}

// LeaveKillingTo tells the tree's own keeper to kill it now, if that keeper has an
// --on-stop command whose time is not up. It reports whether it did.
func (e *Ender) LeaveKillingTo(keeper *Member) bool {
	if !e.onStops.inTime(onStopLimit(keeper.pid)) {
		return false
	}
	return e.onStops.tell(keeper)
}

// underOnStop reports whether a member, which may be nil, is a nested keeper with
// an --on-stop command, or descends from one.
func (e *Ender) underOnStop(member *Member) bool {
	if member != nil && !member.underOnStopKnown {
		member.underOnStop, member.underOnStopKnown = e.underOnStop(member.Parent) || e.onStops.note(member), true
	}
	return member != nil && member.underOnStop
}

// leftForOnStop reports whether a member outlives the deadline for the sake of a
// nested run's --on-stop command. It tells that run's keeper of the deadline.
func (e *Ender) leftForOnStop(member *Member) bool {
	switch {
	case e.underOnStop(member.Parent):
		return true
	case e.underOnStop(member):
		return e.onStops.tell(member)
	}
	for keeper, nested := range e.onStops.nested {
		if nested.front.PID == member.pid && nested.front == member.Info().Identity && e.onStops.awaits(keeper) {
			// We may have frozen it before its keeper could be recognised, and a new
			// keeper does nothing until its front has spoken.
			if member.Info().Stopped {
				_ = member.Signal(unix.SIGCONT) // if it is gone, its keeper goes on alone
			}
			return true
		}
	}
	return false
}
