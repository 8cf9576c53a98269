package tree

import (
	"errors"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/proc"
)

// settleTime is how long a new process gets to exec or detach before the spare
// rules are held against it. Until then it looks just like its parent.
const settleTime = 100 * time.Millisecond

// Ender signals a run's processes, pass after pass, and remembers who has had
// what.
type Ender struct {
	finder  Finder
	sparing *sparing // nil without rules

	began   time.Time
	mark    proc.Mark
	records map[int]record
	storm   storm

	// Patience is how long, from Begin, the children of a wide level may have to
	// wait for their signal.
	Patience time.Duration
	// Signalled counts the processes that have had a signal.
	Signalled int
	// Killed names those that needed SIGKILL.
	Killed Names
}

type record struct {
	birth                         proc.Birth // 0 if it was never read
	asked, frozen, killed, denied bool
}

// Census is what one pass found.
type Census struct {
	// Live counts the processes that are not spared.
	Live int
	// Denied counts those of them that we may not signal.
	Denied int
	// Fresh counts those that got their first signal of this kind.
	Fresh  int
	Spared int
	// Calm is as for Finder.Walk.
	Calm bool
}

// NewEnder returns an Ender. command is the command's row as it was spawned.
func NewEnder(finder Finder, rules SpareRules, command proc.Info) *Ender {
	ender := &Ender{finder: finder, records: map[int]record{}}
	if rules.Any() {
		ender.sparing = newSparing(rules, command)
	}
	return ender
}

// Begin marks the start of the stop, and must come before its first signal.
// What is born later was started in order to clean up.
func (e *Ender) Begin(mark proc.Mark) { e.began, e.mark = time.Now(), mark }

// Ask gives one process the signal that asks it to exit, with SIGCONT so that
// it can act if it is stopped. Passes then leave it alone.
func (e *Ender) Ask(member *Member, sig syscall.Signal) error {
	err := member.Signal(sig, unix.SIGCONT)
	e.note(member, err, record{asked: true})
	return err
}

// AskAll asks everyone who has not been asked, apart from clean-up work whose
// parent lives.
func (e *Ender) AskAll(sig syscall.Signal) Census {
	early := time.Since(e.began) < e.Patience
	return e.pass(func(member *Member) (fresh bool) {
		member.dying = early
		return !e.recordOf(member).asked && !e.exempt(member) && e.Ask(member, sig) == nil
	})
}

// Each visits the processes that a stop would end, and signals none.
func (e *Ender) Each(visit func(*Member)) Census {
	return e.pass(func(member *Member) bool {
		visit(member)
		return false
	})
}

// Survivors names the processes that are left, each with the reason.
func (e *Ender) Survivors() Names {
	var names Names
	e.Each(func(member *Member) {
		if e.recordOf(member).denied {
			names.add(member.String() + ", which this user may not signal")
		} else {
			names.add(member.String() + ", which SIGKILL has not ended")
		}
	})
	return names
}

// Reaped says that a PID no longer means the process that it did.
func (e *Ender) Reaped(pid int) {
	delete(e.records, pid)
	if finder, ok := e.finder.(*probed); ok {
		finder.reaped(pid)
	}
}

func (e *Ender) pass(act func(*Member) (fresh bool)) Census {
	if e.sparing != nil {
		// An orphan can come up before the leader whose verdict it shares.
		e.finder.Walk(func(member *Member) { e.sparing.covers(member) })
	}
	var census Census
	census.Calm = e.finder.Walk(func(member *Member) {
		if e.sparing != nil && e.sparing.covers(member) {
			census.Spared++
			return
		}
		census.Live++
		if act(member) {
			census.Fresh++
		} else if e.recordOf(member).denied {
			census.Denied++
		}
	})
	return census
}

func (e *Ender) exempt(member *Member) bool {
	if member.Parent != nil && (member.late || e.mark.Precedes(member.info.Identity) && member.session == 0) {
		return true
	}
	return e.sparing != nil && e.mark.Age(member.Info().Identity)+time.Since(e.began) < settleTime
}

func (e *Ender) recordOf(member *Member) record {
	known := e.records[member.PID]
	if known.birth != 0 && member.info.Birth != 0 && !proc.SameBirth(known.birth, member.info.Birth) {
		return record{} // the number has been handed out again
	}
	return known
}

func (e *Ender) note(member *Member, err error, next record) {
	if errors.Is(err, os.ErrProcessDone) {
		return
	}
	known := e.recordOf(member)
	if err == nil && (!known.asked || known.denied) {
		e.Signalled++
	}
	next.birth = max(known.birth, member.info.Birth)
	next.killed = next.killed || known.killed
	next.denied = err != nil
	e.records[member.PID] = next
}
