package tree

import (
	"errors"
	"os"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/end/result"
	"github.com/diewith/diewith/internal/sys/proc"
)

// settleTime is how long a new process gets to exec or detach before the spare
// rules are held against it. Until then it looks just like its parent.
const settleTime = 100 * time.Millisecond

// Options say how an Ender treats a tree.
type Options struct {
	// Command is the row of the tree's first process as it was started. It is never spared.
	Command proc.Info
	// Named are the processes that were chosen to be ended. They are never spared either.
	Named []proc.Identity
	Spare SpareRules
	// ParentsFirst and ReadersLast are as in stop.Policy.
	ParentsFirst, ReadersLast bool
	// Inherited is nil if nobody saw the tree start. Begin then makes a guess.
	Inherited *Inherited
	// Patience is how long, from Begin, the children of a wide level may have to
	// wait for their signal.
	Patience time.Duration
}

// Ender signals a run's processes, scan after scan, and remembers who has had
// what.
type Ender struct {
	finder    Finder
	options   Options
	inherited Inherited
	sparing   *sparing // nil without standing rules
	keeping   *keeping // nil if nothing stays for being in use, or meant to
	// namedInUse says that one of the Named has been found in use.
	namedInUse bool

	began, firstKill time.Time
	mark             proc.Mark
	records          map[int]record
	storm            storm
	onStops          onStops

	aftermath result.Aftermath
	delegated bool
	readers   readers
	workers   workers
	// live counts the members in the last scan, and maskLooks the masks read since.
	live, maskLooks int
}

type record struct {
	identity                      proc.Identity // its birth is 0 if it was never read
	asked, frozen, killed, denied bool
	// signal is what it is asked with, and listened says that it did not ignore that.
	signal   syscall.Signal
	listened bool
	// lastChance marks a process that was first asked after the deadline.
	lastChance bool
	// doomed marks one that KillAsked is to kill, whichever scan finds it.
	doomed bool
	// byOthers says that it was someone else who asked it.
	byOthers bool
}

// Census is what one scan found.
type Census struct {
	// Live counts the processes that are not spared.
	Live int
	// Denied counts those of them that we may not signal.
	Denied int
	// Fresh counts those that got their first signal of this kind.
	Fresh  int
	Spared int
	// Asked counts those that have had their signal, and have no parent in the tree.
	Asked int
	// Finishing counts those that were left to finish a core file, or a nested run's
	// --on-stop command.
	Finishing int
	// Steady is as for Finder.Walk.
	Steady bool
}

// NewEnder returns an Ender for the processes that finder finds.
func NewEnder(finder Finder, options Options) *Ender {
	ender := &Ender{finder: finder, options: options, records: map[int]record{}, readers: readers{byPID: map[int]*reader{}}, workers: newWorkers()}
	if options.Inherited != nil {
		ender.inherited = *options.Inherited
	}
	if options.Spare.Standing() {
		ender.sparing = newSparing(options.Spare, options.Command)
	}
	if (options.Spare.InUse != NothingInUse || options.Spare.Agent != "") && proc.Check() == nil {
		ender.keeping = &keeping{due: true, judged: map[int]placement{}, meantToStay: map[proc.Identity]string{}}
	}
	return ender
}

// Judge works out what stays, and signals nobody. It must come before the command's first
// signal, after which its own processes would look like jobs that have lost their parent.
func (e *Ender) Judge() {
	if e.keeping != nil {
		e.judge()
	}
}

// Begin marks the start of the stop of the whole tree, and must come before its first
// signal. A process that starts later is assumed to be cleaning up, so it gets no
// SIGTERM while its parent lives.
func (e *Ender) Begin(mark proc.Mark) {
	if e.options.Inherited == nil {
		e.inherited = *GuessInherited(e.finder)
	}
	e.Judge()
	e.began, e.mark = time.Now(), mark
}

// Ask gives one process the signal that asks it to exit, with SIGCONT so that
// it can act if it is stopped. Scans then leave it alone.
func (e *Ender) Ask(member *Member, sig syscall.Signal) error {
	// The masks are read first, as many a handler begins by ignoring its signal.
	before, known := e.activityOf(member)
	if before.Exiting {
		return os.ErrProcessDone // a filter that has just finished is not to be reported
	}
	listened := e.recordOf(member).listened || known && !before.Ignores(sig)
	err := member.Signal(sig, unix.SIGCONT)
	e.note(member, err, record{asked: true, signal: sig, listened: listened})
	return err
}

// Each visits the processes that a stop would end, and signals none.
func (e *Ender) Each(visit func(*Member)) Census {
	return e.scan(func(member *Member) bool {
		visit(member)
		return false
	})
}

// Plan says what a stop would do if it began now, and signals nobody. goes has parents
// first, and the Aftermath names what stays.
func (e *Ender) Plan() (goes []proc.Info, stays result.Aftermath) {
	e.Judge()
	e.Each(func(member *Member) { goes = append(goes, member.Info()) })
	return goes, e.Aftermath()
}

// Delegate gives SIGTERM, once, to a keeper that will then stop the tree itself.
func (e *Ender) Delegate(keeper *Member) {
	if !e.delegated {
		e.delegated = true
		_ = keeper.Signal(unix.SIGTERM, unix.SIGCONT) // if it is gone, its front has begun
	}
}

// Spares reports whether there is a standing rule that leaves processes running.
func (e *Ender) Spares() bool { return e.sparing != nil }

// Denied reports whether the last signal to a member was refused.
func (e *Ender) Denied(member *Member) bool { return e.recordOf(member).denied }

// Survivors names the processes that are left, each with the reason.
func (e *Ender) Survivors() (names result.Names) {
	e.Each(func(member *Member) {
		reason := ", which SIGKILL has not ended"
		if e.Denied(member) {
			reason = ", which this user may not signal"
		}
		names.Add(func() string { return member.String() + reason })
	})
	return names
}

// Aftermath says what has been done so far, and leaves Left to Survivors.
func (e *Ender) Aftermath() result.Aftermath {
	if e.aftermath.InUse.Count+e.aftermath.MeantToStay.Count > 0 {
		e.Each(func(*Member) {}) // they may have exited since the last scan
	}
	if finder, ok := e.finder.(interface{ Doubtful() []*Member }); ok {
		e.aftermath.Doubtful = NamesOf(finder.Doubtful())
	}
	return e.aftermath
}

// Reaped says that a PID no longer means the process that it did.
func (e *Ender) Reaped(pid int) {
	delete(e.records, pid)
	delete(e.readers.byPID, pid)
	if e.keeping != nil {
		delete(e.keeping.judged, pid)
	}
	if finder, ok := e.finder.(*adopted); ok {
		finder.reaped(pid)
	}
}

func (e *Ender) scan(act func(*Member) (fresh bool)) Census {
	if e.sparing != nil {
		e.applyStandingRules()
	}
	var census Census
	e.aftermath.Spared, e.aftermath.InUse, e.aftermath.MeantToStay = result.Names{}, result.Names{}, result.Names{}
	census.Steady = e.finder.Walk(func(member *Member) {
		if e.isSpared(member) || e.keeps(member) {
			census.Spared++
			e.noteSpared(member)
			return
		}
		census.Live++
		if act(member) {
			census.Fresh++
		} else if known := e.recordOf(member); known.denied {
			census.Denied++
		} else if known.asked && member.Parent == nil {
			census.Asked++
		}
	})
	e.live, e.maskLooks = census.Live, 0
	return census
}

// isChosen reports whether a process is the command, or was named.
func (e *Ender) isChosen(member *Member) bool {
	is := func(id proc.Identity) bool {
		return id.PID == member.pid && member.Info().Is(id)
	}
	return is(e.options.Command.Identity) || slices.ContainsFunc(e.options.Named, is)
}

func (e *Ender) recordOf(member *Member) record {
	known := e.records[member.pid]
	if known.identity.Birth != 0 && member.info.Birth != 0 && !known.identity.Is(member.info.Identity) {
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
		e.aftermath.Ended.Add(member.String)
	}
	next.identity = member.info.Identity
	if next.identity.Birth == 0 {
		next.identity = known.identity
	}
	next.killed = next.killed || known.killed
	next.denied = err != nil
	e.records[member.pid] = next
}
