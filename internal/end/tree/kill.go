package tree

import (
	"cmp"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Kill gives one process SIGKILL.
func (e *Ender) Kill(member *Member) error {
	first := !e.recordOf(member).killed
	var name string
	if first && e.aftermath.Killed.HasRoom() {
		name = member.String() // while there is still something to read
	}
	err := member.Signal(unix.SIGKILL)
	e.note(member, err, record{asked: true, killed: err == nil})
	if first && err == nil {
		e.aftermath.Killed.Add(func() string { return name })
	}
	return err
}

// KillWith has the kernel kill a set of processes at once, and counts them as
// killed. The PIDs are used for nothing but the report.
func (e *Ender) KillWith(pids []int, kill func() error) {
	for _, pid := range pids {
		member := &Member{pid: pid}
		if e.recordOf(member).killed {
			continue
		}
		e.aftermath.Killed.Add(member.String)
		e.note(member, nil, record{asked: true, killed: true})
	}
	_ = kill() // whatever survives shows in the next scan
}

// storm notices a tree that forks as fast as it is killed. Each death frees a
// place under its process limit, so killing alone would never end. A process
// that is stopped keeps its place and cannot fork.
type storm struct {
	// outrun counts the SIGKILL scans in a row that found new processes.
	outrun int
	// freezes counts the SIGSTOP scans since the last SIGKILL scan.
	freezes int
}

const (
	stormAfter = 2
	// maxFreezes keeps a source of processes that we cannot see from putting
	// SIGKILL off for ever.
	maxFreezes = 16
)

// KillAsked gives SIGKILL to each process that has had the stop signal. A scan can miss a process
// whose parent it has just killed, so later calls of AskAll kill any that remain.
func (e *Ender) KillAsked() {
	for pid, known := range e.records {
		known.doomed = known.asked
		e.records[pid] = known
	}
	e.Each(func(member *Member) {
		if e.recordOf(member).doomed && !e.underOnStop(member) {
			_ = e.Kill(member) // a refusal shows in the scans
		}
	})
}

// KillAll gives every process SIGKILL, unless it is writing a core file. While draining, readers are
// left too, and an idle reader is asked to exit with sig. In a fork storm KillAll gives SIGSTOP
// instead, until a scan finds no new process.
func (e *Ender) KillAll(draining bool, sig syscall.Signal) Census {
	if !draining && e.storm.outrun >= stormAfter && e.storm.freezes < maxFreezes {
		e.storm.freezes++
		if census := e.scan(e.look(), e.freeze); census.Fresh > 0 && census.Denied == 0 {
			return census
		}
	}
	e.firstKill = cmp.Or(e.firstKill, e.system.Now())
	finishing, caught := 0, 0
	l := e.lookAnd(func(member *Member) {
		// A process that keeps forking and exiting is gone by the end of a walk.
		if draining || !e.isUnclaimedNewcomer(member) || e.isDumpingCore(member) {
			return
		}
		if e.Kill(member) == nil {
			caught++
		}
	})
	e.beginReaders(l, draining)
	census := e.scanToSignal(l, func(member *Member) (fresh bool) {
		if e.leftForOnStop(member) {
			finishing++
			return false
		}
		known := e.recordOf(member)
		if draining && e.mayDrain(member, sig) {
			return false
		}
		// A stuck core handler must not make the wait endless.
		if !known.killed && e.since(e.firstKill) < time.Minute && e.isDumpingCore(member) {
			finishing++
			return false
		}
		err := e.Kill(member)
		return err == nil && !known.killed
	})
	census.Finishing, census.Fresh = finishing, census.Fresh+caught
	e.storm = storm{outrun: e.storm.outrun + 1}
	if census.Fresh == 0 {
		e.storm.outrun = 0
	}
	return census
}

// isUnclaimedNewcomer reports whether a member is an orphan that no scan has met, and that
// no rule could keep.
func (e *Ender) isUnclaimedNewcomer(member *Member) bool {
	_, met := e.records[member.pid]
	return member.Parent == nil && !met && e.sparing == nil && !e.underOnStop(member) &&
		(e.keeping == nil || e.keeping.kept == nil && !e.awaitsVerdict(member))
}

func (e *Ender) isDumpingCore(member *Member) bool {
	activity, _ := e.system.Activity(member.pid)
	return activity.DumpingCore
}

// mayDrain reports whether a process may outlive the deadline by the draining time. That is
// a reader, and a process that neither we nor its own keeper have asked to exit, which is asked now.
func (e *Ender) mayDrain(member *Member, sig syscall.Signal) bool {
	known := e.recordOf(member)
	if known.asked {
		return known.lastChance
	}
	switch {
	case e.isReading(member):
		return true
	case e.delegated || known.hurried:
		return false
	}
	return e.askLate(member, sig)
}

// AskLastReaders gives the stop signal to the readers that are still waiting for it
// when the draining time is over, and reports whether there were any. They are at the
// end of a chain, or the machine was too busy for us to find them idle.
func (e *Ender) AskLastReaders(sig syscall.Signal) (asked bool) {
	if e.readers.count == 0 {
		return false
	}
	e.scanToSignal(e.look(), func(member *Member) (fresh bool) {
		if e.leftForOnStop(member) || e.recordOf(member).asked {
			return false
		}
		fresh = e.askLate(member, sig)
		asked = asked || fresh
		return fresh
	})
	return asked
}

// askLate gives a process its first stop signal after the deadline.
func (e *Ender) askLate(member *Member, sig syscall.Signal) (asked bool) {
	if e.exempt(member) {
		return false
	}
	err := member.Signal(sig, unix.SIGCONT)
	e.note(member, err, record{asked: true, lastChance: err == nil})
	return err == nil
}

func (e *Ender) freeze(member *Member) (fresh bool) {
	if known := e.recordOf(member); known.killed || known.frozen || e.leftForOnStop(member) {
		return false
	}
	err := member.Signal(unix.SIGSTOP)
	e.note(member, err, record{asked: true, frozen: err == nil})
	return err == nil
}
