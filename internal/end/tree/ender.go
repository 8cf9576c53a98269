package tree

import (
	"cmp"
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
	// System is nil for the Kernel.
	System System
}

// Ender signals a run's processes, scan after scan, and remembers which signals each has had.
type Ender struct {
	finder  Finder
	options Options
	system  System
	// inherited has the pipes and sockets that the tree was started with, or is guessed to have been.
	inherited map[proc.PipeID]bool
	sparing   *sparing // nil without standing rules
	keeping   *keeping // nil if nothing stays for being in use, or meant to
	// namedInUse says that one of the Named has been found in use.
	namedInUse bool

	// began is the time of the call to Begin, and firstKill the time of the first KillAll. Each is 0
	// until then.
	began, firstKill time.Duration
	// firstLook is the walk that Begin made. The first scan uses it, and sets this to nil.
	firstLook *look
	mark      proc.Mark
	records   map[int]record
	storm     storm
	onStops   onStops

	aftermath result.Aftermath
	delegated bool
	readers   readers
	workers   workers
}

type record struct {
	identity                      proc.Identity // its birth is 0 if it was never read
	asked, frozen, killed, denied bool
	// signal is the stop signal for this process, and listened says that the process was not ignoring
	// it when it was sent.
	signal   syscall.Signal
	listened bool
	// lastChance marks a process that got its first stop signal after the deadline, and so may have
	// the draining time.
	lastChance bool
	// doomed marks a process that KillAsked has chosen. Whichever scan finds it next gives it SIGKILL.
	doomed bool
	// hurried says that a nested keeper has been told to give this process its stop signal.
	hurried bool
	// byOthers says that its stop signal came from someone else, through its process group.
	byOthers bool
}

// Census is what one scan found.
type Census struct {
	// Live counts the processes that are not spared.
	Live int
	// Denied counts the live processes that we may not signal.
	Denied int
	// Fresh counts the processes that this scan has signalled for the first time in this phase of the
	// stop.
	Fresh  int
	Spared int
	// Asked counts the processes that have had their stop signal earlier, and have no parent in the
	// tree.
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
	ender.system, ender.inherited = cmp.Or(options.System, Kernel()), map[proc.PipeID]bool{}
	ender.onStops.system = ender.system
	if options.Inherited != nil {
		ender.inherit(options.Inherited)
	}
	if options.Spare.Standing() {
		ender.sparing = newSparing(options.Spare, options.Command)
	}
	if (options.Spare.InUse != NothingInUse || options.Spare.Agent != "") && proc.Check() == nil {
		ender.keeping = &keeping{due: true, judged: map[int]placement{}, meantToStay: map[proc.Identity]string{}}
	}
	return ender
}

// Judge works out what stays, and signals nobody. It must come before the command's first signal. Once
// the command has died, its own processes would look like jobs that have lost their parent.
func (e *Ender) Judge() {
	if e.keeping != nil {
		e.judge(e.look())
	}
}

func (e *Ender) lookAndJudge() look {
	l := e.look()
	if e.keeping != nil {
		e.judge(l)
	}
	return l
}

// Begin marks the start of the stop of the whole tree, and must come before its first
// signal. A process that starts later is assumed to be cleaning up, so it gets no
// SIGTERM while its parent lives.
func (e *Ender) Begin() {
	if e.options.Inherited == nil || e.keeping != nil {
		l := e.look()
		if e.options.Inherited == nil {
			e.inherit(guessInherited(l.members))
		}
		if e.keeping != nil {
			e.judge(l)
		}
		e.firstLook = &l
	}
	e.began, e.mark = e.system.Now(), e.system.Mark()
}

func (e *Ender) inherit(inherited *Inherited) {
	for _, id := range inherited.Pipes {
		e.inherited[id] = true
	}
}

// since returns the time that has passed since a reading of the system's clock.
func (e *Ender) since(reading time.Duration) time.Duration { return e.system.Now() - reading }

// Ask gives one process the signal that asks it to exit, with SIGCONT so that
// it can act if it is stopped. Scans then leave it alone.
func (e *Ender) Ask(member *Member, sig syscall.Signal) error {
	listened := e.recordOf(member).listened
	if !member.heldRead || len(member.children) > 0 || e.mayBeFilter(member) {
		// A parent's masks are read first, as many a handler begins by ignoring its signal.
		before, err := e.system.Activity(member.pid)
		if before.Exiting {
			return os.ErrProcessDone // a filter that has just finished is not to be reported
		}
		listened = listened || err == nil && !before.Ignores(sig)
	}
	err := member.Signal(sig, unix.SIGCONT)
	e.note(member, err, record{asked: true, signal: sig, listened: listened})
	return err
}

// Each visits the processes that a stop would end, and signals none.
func (e *Ender) Each(visit func(*Member)) Census {
	return e.scan(e.look(), func(member *Member) bool {
		visit(member)
		return false
	})
}

// Plan says what a stop would do if it began now, and signals nobody. goes has parents
// first, and the Aftermath names what stays.
func (e *Ender) Plan() (goes []proc.Info, stays result.Aftermath) {
	e.scan(e.lookAndJudge(), func(member *Member) bool {
		goes = append(goes, member.Info())
		return false
	})
	return goes, e.Aftermath()
}

// Staying returns the processes that a stop would leave running.
func (e *Ender) Staying() (stay []proc.Info) {
	l := e.lookAndJudge()
	e.applyStandingRules(l)
	for _, member := range l.members {
		if e.isSpared(member) || e.keeps(member) {
			stay = append(stay, member.Info())
		}
	}
	return stay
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

// Aftermath says what the stop has done so far. Its Left is empty; Survivors gives that.
func (e *Ender) Aftermath() result.Aftermath {
	if e.aftermath.InUse.Count+e.aftermath.MeantToStay.Count > 0 {
		e.Each(func(*Member) {}) // they may have exited since the last scan
	}
	if finder, ok := e.finder.(interface{ Doubtful() []*Member }); ok {
		e.aftermath.Doubtful = NamesOf(finder.Doubtful())
	}
	return e.aftermath
}

// Reaped forgets a process that we have reaped, since its PID may now be given to another.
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

// scan calls act for each member that is not spared.
func (e *Ender) scan(l look, act func(*Member) (fresh bool)) Census {
	e.applyStandingRules(l)
	census := Census{Steady: l.steady}
	e.aftermath.Spared, e.aftermath.InUse, e.aftermath.MeantToStay = result.Names{}, result.Names{}, result.Names{}
	for _, member := range l.members {
		if e.isSpared(member) || e.keeps(member) {
			census.Spared++
			e.noteSpared(member)
			continue
		}
		census.Live++
		if act(member) {
			census.Fresh++
		} else if known := e.recordOf(member); known.denied {
			census.Denied++
		} else if known.asked && member.Parent == nil {
			census.Asked++
		}
	}
	e.readers.live = census.Live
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
