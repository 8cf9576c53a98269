package tree

import (
	"slices"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/sys/peers"
	"github.com/diewith/diewith/internal/sys/proc"
)

// inUse applies SpareRules.InUse. Unlike sparing it makes its verdict afresh for as
// long as that matters, because a client inside the tree that is hidden from us, or
// is just exiting, looks like one outside. The last verdict of a stop is made when
// all of those are gone.
type inUse struct {
	command proc.Info
	// due says that the next scan which signals must begin with a verdict.
	due bool
	// judged holds the PIDs that any verdict has covered.
	judged map[int]bool

	// kept is nil while nothing is in use, and members lists whom it covers.
	kept    *sparing
	members []*Member
	// reasons has those that are in use themselves, and not kept for an ancestor's sake.
	reasons map[proc.Identity]peers.Use
}

// mayKeep is false for the command, and for a process that we have told to exit.
func (e *Ender) mayKeep(member *Member) bool {
	known := e.recordOf(member)
	return (!known.asked || known.byOthers) && (member.pid != e.inUse.command.PID || !isCommand(member.Info(), e.inUse.command))
}

// keeps reports whether the last verdict leaves a process running.
func (e *Ender) keeps(member *Member) bool {
	return e.inUse != nil && e.inUse.kept != nil && e.mayKeep(member) && e.inUse.kept.covers(member)
}

// scanToSignal is scan for an act that sends signals. It holds back a process from
// before the stop that no verdict has covered: a walk misses one whose parent is dying.
func (e *Ender) scanToSignal(act func(*Member) (fresh bool)) Census {
	u := e.inUse
	if u == nil {
		return e.scan(act)
	}
	if u.due {
		e.judgeUse()
	}
	u.due = u.kept != nil
	missed := false
	census := e.scan(func(member *Member) (fresh bool) {
		if e.mayKeep(member) && !u.judged[member.pid] && !e.mark.Precedes(member.Info().Identity) {
			missed = true
			return false
		}
		fresh = act(member)
		u.due = u.due || !fresh && e.mayKeep(member)
		return fresh
	})
	u.due, census.Steady = u.due || missed, census.Steady && !missed
	return census
}

// judgeUse finds what is in use. Whatever stays is then outside the tree itself, so
// the servers that it is a client of stay too, and so do its helpers.
func (e *Ender) judgeUse() {
	u := e.inUse
	doomed := e.unspared()
	pids := make([]int, len(doomed))
	for i, member := range doomed {
		pids[i], u.judged[member.pid] = member.pid, true
	}
	u.kept, u.members, u.reasons = nil, nil, map[proc.Identity]peers.Use{}
	if !slices.ContainsFunc(doomed, e.mayKeep) {
		return
	}
	sockets := e.ownSockets(pids)
	_, uses := sockets.Uses()
	if !slices.ContainsFunc(doomed, func(m *Member) bool { return uses[m.pid] != peers.Use{} && e.mayKeep(m) }) {
		return
	}
	u.kept = newSparing(SpareRules{}, u.command)
	pipes, stays := e.plumbingOf(doomed, sockets), map[int]bool{}
	for before := -1; len(stays) > before; {
		before = len(stays)
		for _, member := range doomed {
			if stays[member.pid] || !e.mayKeep(member) {
				continue
			}
			switch use := uses[member.pid]; {
			case u.kept.covers(member):
			case use != peers.Use{}:
				u.reasons[member.Info().Identity] = use
			case !e.helps(member, stays, pipes, sockets):
				continue
			}
			u.kept.add(member.Info())
			u.members, stays[member.pid] = append(u.members, member), true
		}
		_, uses = slices.DeleteFunc(slices.Clone(sockets), func(s peers.SocketInfo) bool { return stays[s.Holder] }).Uses()
	}
}

// unspared lists the members that no standing rule spares, parents first.
func (e *Ender) unspared() (members []*Member) {
	met := map[int]bool{}
	e.finder.Walk(func(member *Member) {
		if !met[member.pid] && (e.sparing == nil || !e.sparing.covers(member)) {
			members, met[member.pid] = append(members, member), true
		}
	})
	// Missing one that was in use would lose it, and its helpers.
	for _, member := range e.inUse.members {
		if !met[member.pid] && !member.Info().Gone() {
			members = append(members, member)
		}
	}
	return members
}

// ownSockets leaves out those that the tree was started with, such as a launcher's
// stray connection to its display, which every member would otherwise stay for.
func (e *Ender) ownSockets(pids []int) peers.Sockets {
	sockets, _ := peers.UnixSockets(pids) // where the system withholds the evidence, nothing is in use
	return slices.DeleteFunc(sockets, func(s peers.SocketInfo) bool {
		return !e.inheritedGuessed && slices.ContainsFunc(e.Inherited, func(id proc.PipeID) bool { return id.Inode == s.ID })
	})
}

// helps reports whether a process works for one that stays, without descending from
// it. That one feeds its stdin, as ssh does a ProxyCommand's, or is older and shares
// a socket pair with it, as a browser does with its crash handler.
func (e *Ender) helps(member *Member, stays map[int]bool, pipes plumbing, sockets peers.Sockets) bool {
	staying := func(other *Member) bool { return stays[other.pid] }
	if stdin, found := proc.PipeAt(member.pid, unix.Stdin, e.Inherited); found && slices.ContainsFunc(pipes.across(stdin), staying) {
		return true
	}
	for _, own := range sockets {
		if own.Holder != member.pid || own.Path != "" {
			continue
		}
		olderStays := slices.ContainsFunc(pipes.sockets[own.Peer], func(other *Member) bool {
			return staying(other) && byAge(other.Info(), member.Info()) < 0
		})
		// A client's socket has no name either, but the one that serves it has.
		if olderStays && slices.ContainsFunc(sockets, func(s peers.SocketInfo) bool { return s.ID == own.Peer && s.Path == "" }) {
			return true
		}
	}
	return false
}

// noteSpared adds a process to the report, with the reason if it is in use.
func (e *Ender) noteSpared(member *Member) {
	e.aftermath.Spared.Add(member.String)
	if e.inUse == nil {
		return
	}
	if use, found := e.inUse.reasons[member.Info().Identity]; found {
		e.aftermath.InUse.Add(func() string { return member.String() + ", as " + use.String() })
	}
}
