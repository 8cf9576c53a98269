package tree

import (
	"cmp"
	"errors"
	"syscall"
	"time"

	"github.com/diewith/diewith/internal/sys/kernel"
	"github.com/diewith/diewith/internal/sys/proc"
)

// KeeperName is the process name of a keeper, which stops its own tree.
const KeeperName = "diewith-keeper"

// IsKeeper reports whether a process has that name. Only Linux lets a process name
// itself, so elsewhere it shows as the first argument alone.
func IsKeeper(info proc.Info) bool {
	if kernel.System == "linux" {
		return info.Name == KeeperName
	}
	args, _ := proc.Args(info.PID)
	return len(args) > 0 && args[0] == KeeperName
}

// HurrySignal tells a nested keeper to stop waiting for parents, and signal its whole tree. The run
// around it has less time left than the nested run's own grace period.
const HurrySignal = syscall.SIGVTALRM

// Turn says who must still wait for the stop signal in a scan.
type Turn struct {
	Signal syscall.Signal
	// ParentsWait leaves the children of a process that handles the signal to it.
	ParentsWait bool
	// ReadersWait leaves every reader alone. Otherwise an idle one is asked.
	ReadersWait bool
}

// AskAll gives the stop signal to each process whose turn has come, and that has not had it.
func (e *Ender) AskAll(turn Turn) Census {
	l := e.look()
	if e.options.ReadersLast {
		e.findWorkers(l)
	}
	e.beginReaders(l, !turn.ReadersWait)
	return e.scanToSignal(l, func(member *Member) (fresh bool) {
		nested := e.underOnStop(member.Parent) // before any return, as it also notes whom to wait for
		if e.recordOf(member).doomed {
			if e.underOnStop(member) {
				return false
			}
			return e.Kill(member) == nil
		}
		if e.recordOf(member).asked || e.exempt(member) || e.isReading(member) {
			return false
		}
		member.leftToParent = e.leftToParent(member, turn) || nested
		if member.leftToParent {
			if known := e.recordOf(member); !turn.ParentsWait {
				known.identity, known.hurried = member.Info().Identity, true
				e.records[member.pid] = known
			}
			return false
		}
		return e.Ask(member, cmp.Or(e.recordOf(member).signal, turn.Signal)) == nil
	})
}

// AskOrphansWith makes sig the stop signal of the orphans that an exited command has left.
func (e *Ender) AskOrphansWith(sig syscall.Signal) {
	e.Each(func(member *Member) {
		if known := e.recordOf(member); member.Parent == nil && !known.asked {
			known.signal = sig
			e.records[member.pid] = known
		}
	})
}

// NoteAsked records that a process group has had sig from someone else.
func (e *Ender) NoteAsked(group int, sig syscall.Signal) {
	e.Each(func(member *Member) {
		if member.Info().PGID == group {
			e.note(member, nil, record{asked: true, byOthers: true, signal: sig})
		}
	})
}

// exempt reports whether a process is cleaning up for a live parent, or is too
// young for the spare rules.
func (e *Ender) exempt(member *Member) bool {
	if member.Parent != nil && (member.bornInStop || member.info.Birth != 0 && e.mark.Precedes(member.info.Identity)) && !e.isDying(member.Parent) {
		return true
	}
	return (e.sparing != nil || e.options.Spare.Agent != "") && e.age(member) < settleTime
}

// isDying reports whether a process is exiting at our signal. Its children are then asked at once. By
// the next scan, a recursive script would have started more.
func (e *Ender) isDying(member *Member) bool {
	if member.pid <= 0 || !e.recordOf(member).asked {
		return false
	}
	activity, err := e.system.Activity(member.pid)
	return activity.Exiting || errors.Is(err, proc.ErrGone)
}

func (e *Ender) age(member *Member) time.Duration {
	return e.mark.Age(member.Info().Identity) + e.since(e.began)
}

func (e *Ender) leftToParent(member *Member, turn Turn) bool {
	parent := member.Parent
	if !e.options.ParentsFirst || parent == nil || parent.pid <= 0 {
		return false
	}
	if !parent.handlingKnown {
		known := e.recordOf(parent)
		if turn.ParentsWait && known.asked && known.signal != 0 && !known.denied {
			activity, _ := e.system.Activity(parent.pid)
			parent.handling = activity.Handles(known.signal) || known.listened && activity.Ignores(known.signal)
		}
		// A nested keeper signals its own tree. If we did too, each level of nesting would add a
		// SIGTERM.
		nested := !parent.leftToParent && IsKeeper(parent.Info())
		if nested && !turn.ParentsWait {
			_ = parent.Signal(HurrySignal) // it may have exited
		}
		parent.handling = parent.handling || parent.leftToParent || nested
		parent.handlingKnown = true
	}
	return parent.handling
}
