package tree

import (
	"os"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/sys/proc"
)

const (
	// highestPID is Linux's PID_MAX_LIMIT.
	highestPID = 1 << 22
	// nearSpan PIDs take a few milliseconds to try, and cover most trees.
	nearSpan = 1 << 15
	// farSpan more are tried in each scan, until all have had their turn.
	farSpan = 1 << 18
	// recentSpan follows a process that keeps forking and exiting.
	recentSpan = 1 << 9
)

// probed finds a subreaper's descendants with no process table, by trying
// PIDs. The kernel says which are our own children; and a session that one of them
// is in, unless it is older than the run, holds nothing but descendants. Any
// other descendant is found once its parent has died.
type probed struct {
	first, recent int
	outerSession  int
	// alive holds the PIDs that were in use at the last scan. A value of true says that the PID was
	// vacant at an earlier scan, so its process was born during the stop.
	alive map[int]bool
	scans int
	// farTried counts the PIDs tried in far spans so far.
	farTried int
}

func newProbed(first, outerSession int) *probed {
	return &probed{first: first, recent: first, outerSession: outerSession, alive: map[int]bool{}}
}

// inSession holds while the process with the number is in that session.
type inSession int

func (s inSession) holds(m *Member) bool {
	session, err := unix.Getsid(m.pid)
	return err == nil && session == int(s)
}

func (p *probed) Walk(visit func(*Member)) (steady bool) {
	steady = true
	self := os.Getpid()
	sessionOf, ourSessions := map[int]int{}, map[int]bool{}
	try := func(pid int, triedBefore bool) {
		session, err := unix.Getsid(pid)
		if err != nil || pid == self || !proc.IsProcess(pid) {
			return
		}
		if _, tried := sessionOf[pid]; tried {
			return
		}
		if _, known := p.alive[pid]; !known {
			p.alive[pid] = triedBefore
		}
		sessionOf[pid] = session
		if ours, exited := childState(pid); ours {
			ourSessions[session] = true
			sessionOf[pid] = 0
			steady = steady && !exited
			if !exited {
				visit(ownChild(Kernel(), pid))
			}
		}
	}
	span := func(from, count int, triedBefore bool) {
		for i := range count {
			try((from+i)%highestPID+1, triedBefore)
		}
	}
	span(p.recent, recentSpan, p.scans > 0)
	for pid := range p.alive {
		try(pid, true)
	}
	span(p.first-1, nearSpan, p.scans > 0)
	span(0, nearSpan, p.scans > 0) // where PIDs start again
	if p.scans > 0 {
		span(p.first+p.farTried, farSpan, p.farTried >= highestPID)
		p.farTried += farSpan
	}
	p.scans++
	for pid, late := range p.alive {
		switch session, alive := sessionOf[pid]; {
		case !alive:
			delete(p.alive, pid)
		// Everything in our PID namespace ends with its PID 1.
		case session != 0 && (self == 1 || ourSessions[session] && session != p.outerSession):
			visit(&Member{pid: pid, Parent: &Member{}, proof: inSession(session), bornInStop: late})
		}
	}
	return steady && p.farTried >= highestPID
}
