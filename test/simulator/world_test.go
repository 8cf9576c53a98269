//go:build linux || darwin || freebsd || openbsd || netbsd

package simulator

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"syscall"
	"time"

	"github.com/diewith/diewith/internal/end/stop"
	"github.com/diewith/diewith/internal/end/tree"
	"github.com/diewith/diewith/internal/sys/proc"
)

const (
	// No real process has one of these PIDs, and they are so few that each is soon reused.
	firstPID, pids = 1 << 23, 24
	runID          = "simulated"
)

// manner is what a process does at SIGTERM or SIGINT.
type manner int

const (
	dies manner = iota
	ignores
	cleansUp
	// respawns starts a detached successor, and exits.
	respawns
	// manners counts those that a random process may have. The rest are for scripted ones.
	manners
	// handles acts on SIGTERM, and exits once its cleanUp has passed.
	handles
)

type process struct {
	proc.Info
	born time.Duration
	// member is the truth that a stop must find out, and marked says that it has the run's variable.
	member, marked bool
	// permanent ones neither exit nor detach by chance.
	permanent bool
	manner    manner
	// memory gives what it holds at an age. It may be nil.
	memory func(age time.Duration) uint64

	// exitAt is when it will exit, and dying says that a fatal signal is the cause.
	exitAt time.Duration
	dying  bool
	// terms counts its SIGTERMs. askedAt and killedAt are when it first had SIGTERM and SIGKILL, or 0.
	terms             int
	askedAt, killedAt time.Duration

	// cleanUp is how long it takes to exit after a SIGTERM that it handles, or after the end of its input.
	cleanUp time.Duration
	pipes   []proc.Pipe
	// feeder writes to its stdin. finishes says that it exits once that process has gone.
	feeder         *process
	finishes, busy bool
	// wakesForTimers has it running in one reading out of three.
	wakesForTimers bool
	readings       int
	// forbidden refuses every signal, and unkillable lives on after SIGKILL.
	forbidden, unkillable bool
	// dumping has it write a core file until it exits.
	dumping bool
	// hurriedAt is when it first had tree.HurrySignal, or 0.
	hurriedAt time.Duration
	// starting has the first reading of its descriptors show a pipe that is not yet on stdin.
	starting bool
}

// world is a machine with one run on it.
type world struct {
	*rand.Rand
	// now is the clock, and busy the part of it that the stopper has spent in calls.
	now, busy time.Duration
	processes []*process
	byPID     map[int]*process
	// reusableAt says when each PID may be handed out again.
	reusableAt map[int]time.Duration
	serials    uint64

	// hasPidfs gives handles and serials. hasSubreaper has the stopper adopt the run's orphans.
	hasPidfs, hasSubreaper bool
	// restless has processes act by chance. forks is how many more the run may start.
	restless bool
	forks    int

	initial, front, keeper, service *process
	// stopper is the keeper, or the front once it has taken over.
	stopper *process
	reaps   uint64
	// everMembers has every process that the run has had.
	everMembers []*process

	// trace is nil unless a schedule is being replayed.
	trace  func(format string, args ...any)
	faults []string
}

func newWorld(seed uint64, trace func(string, ...any)) *world {
	w := &world{Rand: rand.New(rand.NewPCG(seed, 0)), now: time.Hour, byPID: map[int]*process{}, reusableAt: map[int]time.Duration{}, trace: trace}
	w.hasPidfs, w.hasSubreaper = w.IntN(2) == 0, w.IntN(3) > 0
	w.initial = w.add(&process{Info: proc.Info{Identity: proc.Identity{PID: 1}, PGID: 1, SID: 1}, permanent: true})
	w.service = w.detach(w.fork(w.initial))
	w.now += time.Second
	w.front = w.fork(w.service)
	w.keeper = w.detach(w.fork(w.front))
	w.keeper.marked, w.stopper = true, w.keeper
	w.service.permanent, w.front.permanent, w.keeper.permanent = true, true, true
	return w
}

func (w *world) note(format string, args ...any) {
	if w.trace != nil {
		w.trace("%12v  %s", w.now-time.Hour, fmt.Sprintf(format, args...))
	}
}

func (w *world) fault(format string, args ...any) {
	w.faults = append(w.faults, fmt.Sprintf(format, args...))
	w.note("FAULT: "+format, args...)
}

func (p *process) String() string { return fmt.Sprintf("process %d", p.PID-firstPID) }

func (w *world) upTo(most time.Duration) time.Duration {
	return time.Duration(w.Int64N(int64(most) + 1))
}

func (w *world) add(p *process) *process {
	_, p.Birth = proc.MarkAt(w.now, 0)
	p.born, p.exitAt = w.now, stop.Forever
	w.serials++
	if w.hasPidfs {
		p.Serial = w.serials
	}
	w.processes, w.byPID[p.PID] = append(w.processes, p), p
	if p.member {
		w.everMembers = append(w.everMembers, p)
	}
	return p
}

// fork returns nil if no PID is free. It takes the lowest, to reuse them as soon as can be.
func (w *world) fork(parent *process) *process {
	for pid := firstPID; pid < firstPID+pids; pid++ {
		inUse := slices.ContainsFunc(w.processes, func(p *process) bool { return p.PID == pid || p.PGID == pid || p.SID == pid })
		if inUse && !w.hasSubreaper && w.isRunsOwnNumber(pid) {
			w.reusableAt[pid] = stop.Forever
		}
		if inUse || w.reusableAt[pid] > w.now {
			continue
		}
		child := w.add(&process{
			Info:   proc.Info{Identity: proc.Identity{PID: pid}, PPID: parent.PID, PGID: parent.PGID, SID: parent.SID},
			member: parent.member || parent == w.keeper, marked: parent.marked,
		})
		w.note("%v forks %v", parent, child)
		return child
	}
	return nil
}

// isRunsOwnNumber reports whether a number is that of the run's session or group. With no
// subreaper, a stop assumes that PIDs do not wrap round to those between two of its scans.
func (w *world) isRunsOwnNumber(pid int) bool {
	return len(w.everMembers) > 0 && (pid == w.keeper.PID || pid == w.everMembers[0].PID)
}

func (w *world) detach(p *process) *process {
	if p != nil && p.PGID != p.PID {
		p.PGID, p.SID = p.PID, p.PID
	}
	return p
}

func (w *world) exit(p *process) {
	w.note("%v exits", p)
	p.Zombie, p.exitAt = true, stop.Forever
	adopter := w.initial
	if w.hasSubreaper && (p.member || p == w.keeper) {
		adopter = w.stopper
	}
	for _, child := range w.processes {
		if child.PPID == p.PID {
			child.PPID = adopter.PID
		}
		if child.feeder == p && child.finishes && !child.Zombie {
			child.exitAt = min(child.exitAt, w.now+child.cleanUp)
		}
	}
}

func (w *world) release(zombie *process) {
	w.processes = slices.DeleteFunc(w.processes, func(p *process) bool { return p == zombie })
	delete(w.byPID, zombie.PID)
	if !w.hasPidfs {
		// Nothing could then tell apart two holders of a PID within one tick of the clock.
		w.reusableAt[zombie.PID] = w.now + 10*time.Millisecond
	}
}

func (w *world) deliver(p *process, sig syscall.Signal) {
	w.note("%v gets signal %d", p, sig)
	if !p.member {
		w.fault("%v is a stranger, and got signal %d", p, sig)
	}
	if p.Zombie {
		return
	}
	switch sig { //nolint:exhaustive // a stop sends no other
	case syscall.SIGSTOP, syscall.SIGCONT:
		p.Stopped = sig == syscall.SIGSTOP
	case syscall.SIGKILL:
		if p.killedAt == 0 && !p.dying {
			p.killedAt = w.now
		}
		if !p.unkillable {
			p.dying, p.exitAt = true, min(p.exitAt, w.now+w.upTo(200*time.Microsecond))
		}
	case tree.HurrySignal:
		p.hurriedAt = cmp.Or(p.hurriedAt, w.now)
	case syscall.SIGTERM, syscall.SIGINT:
		p.terms, p.askedAt = p.terms+1, cmp.Or(p.askedAt, w.now)
		w.handleTerm(p)
	}
}

func (w *world) handleTerm(p *process) {
	switch {
	case p.dying || p.dumping || p.manner == ignores:
	case p.manner == cleansUp:
		p.exitAt = min(p.exitAt, w.now+w.upTo(100*time.Millisecond))
	case p.manner == handles:
		p.exitAt = min(p.exitAt, w.now+p.cleanUp)
	case p.manner == respawns:
		w.detach(w.fork(p))
		p.manner, p.exitAt = dies, w.now+w.upTo(time.Millisecond)
	default:
		p.dying, p.exitAt = true, min(p.exitAt, w.now+w.upTo(200*time.Microsecond))
	}
}

// call is the time that one system call takes, in which anything may happen.
func (w *world) call() {
	took := time.Microsecond + w.upTo(20*time.Microsecond)
	w.now, w.busy = w.now+took, w.busy+took
	w.exitDue()
	if w.restless && w.IntN(6) == 0 {
		w.stir()
	}
}

func (w *world) exitDue() {
	for _, p := range w.processes {
		if p.exitAt <= w.now {
			w.exit(p)
		}
	}
}

// stir has one process do something.
func (w *world) stir() {
	p := w.processes[w.IntN(len(w.processes))]
	switch act := w.IntN(4); {
	case p.Zombie && p.PPID != w.stopper.PID:
		w.release(p)
	case p.Zombie, p.dying, p.Stopped, p == w.keeper, p == w.front:
	case p == w.service:
		// A service hands the run's variable to strangers, as a tmux server does.
		if stranger := w.fork(p); stranger != nil {
			stranger.marked = act == 0
		}
	case act == 0 && (p.member && w.forks > 0 || !p.marked):
		if child := w.fork(p); child != nil && child.member {
			child.manner, w.forks = manner(w.IntN(int(manners))), w.forks-1
		}
	case p.permanent:
	case act == 1:
		w.detach(p)
	case !p.member || act == 2 && w.isInReach(p):
		w.exit(p)
	}
}

// isInReach is false for a process that, with no subreaper, would fork and exit faster than two scans.
func (w *world) isInReach(p *process) bool {
	return w.hasSubreaper || w.now-p.born > 20*time.Millisecond
}

// sleep is the stopper's wait, which a child's exit cuts short.
func (w *world) sleep(longest time.Duration) {
	for until := w.now + longest; w.now < until; {
		if slices.ContainsFunc(w.processes, func(p *process) bool { return p.Zombie && p.PPID == w.stopper.PID }) {
			return
		}
		next := until
		if w.restless {
			next = min(next, w.now+w.upTo(20*time.Millisecond))
		}
		for _, p := range w.processes {
			next = min(next, p.exitAt)
		}
		w.now = max(next, w.now)
		w.exitDue()
		if w.restless {
			w.stir()
		}
	}
}
