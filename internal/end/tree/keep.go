package tree

import (
	"maps"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/end/agents"
	"github.com/diewith/diewith/internal/end/jobs"
	"github.com/diewith/diewith/internal/sys/peers"
	"github.com/diewith/diewith/internal/sys/proc"
)

// keeping holds the verdict on which processes a stop leaves, because they are in use or an agent
// means them to stay. The verdict is made again at each scan while anything stays, because a client
// inside the tree looks like one outside if it is hidden from us or is just exiting.
type keeping struct {
	// due says that the next scan which signals must begin with a verdict.
	due bool
	// judged has each PID that any verdict has covered.
	judged map[int]placement

	// kept covers the processes that stay, and is nil if none does. members lists those processes.
	kept    *sparing
	members []*Member
	// uses has the members that are in use themselves, and not kept for another's sake.
	uses map[proc.Identity]peers.Use
	// meantToStay has the reason for each process that any verdict found meant to stay.
	meantToStay map[proc.Identity]string
}

// placement is where a verdict found a process.
type placement struct {
	// own says that the process was one of the command's own, in no job. That remains true when the
	// stop ends its parent, unless it moves to another process group.
	own   bool
	group int
}

// mayKeep reports whether some rule could let a process stay. A process that we have told to exit can
// no longer stay.
func (e *Ender) mayKeep(member *Member) bool {
	known := e.recordOf(member)
	return (!known.asked || known.byOthers) && !e.isChosen(member) && (e.options.Spare.Agent != "" || e.useProtects(member))
}

// useProtects reports whether a process stays if it is in use.
func (e *Ender) useProtects(member *Member) bool {
	if e.keeping.judged[member.pid].own {
		return e.options.Spare.InUse == AllInUse && !e.namedInUse
	}
	return e.options.Spare.InUse != NothingInUse
}

// awaitsVerdict reports whether a process may stay, and no verdict has covered it yet. That happens
// when a walk has missed a process whose parent was dying, or an agent starts its last hooks during
// the stop.
func (e *Ender) awaitsVerdict(member *Member) bool {
	if _, judged := e.keeping.judged[member.pid]; judged || !e.mayKeep(member) {
		return false
	}
	return e.options.Spare.Agent != "" && e.firstKill == 0 || !e.mark.Precedes(member.Info().Identity)
}

// keeps reports whether the last verdict leaves a process running.
func (e *Ender) keeps(member *Member) bool {
	return e.keeping != nil && e.keeping.kept != nil && e.mayKeep(member) && e.keeping.kept.covers(member)
}

// scanToSignal is scan for an act that sends signals.
func (e *Ender) scanToSignal(l look, act func(*Member) (fresh bool)) Census {
	k := e.keeping
	if k == nil {
		return e.scan(l, act)
	}
	if k.due || slices.ContainsFunc(l.members, e.awaitsVerdict) {
		e.judge(l)
	}
	k.due = k.kept != nil
	return e.scan(l, func(member *Member) (fresh bool) {
		fresh = act(member)
		k.due = k.due || !fresh && e.mayKeep(member)
		return fresh
	})
}

// judge finds what stays. A job stays whole, or its shell or npm would pass our signal on
// to the process that is in use. Whatever stays is then outside the tree itself, so the
// servers that it is a client of stay too, and so do its helpers.
func (e *Ender) judge(l look) {
	k := e.keeping
	members := e.unspared(l)
	rows := RowsOf(members)
	split := e.place(members, rows)
	k.due, k.kept, k.members, k.uses = false, nil, nil, map[proc.Identity]peers.Use{}
	if !slices.ContainsFunc(members, e.mayKeep) {
		return
	}
	maps.Copy(k.meantToStay, agents.MeantToStay(e.options.Spare.Agent, e.options.Command.Identity, rows))
	sockets := e.socketsOf(members)
	uses := e.usesOf(members, sockets)
	if len(uses)+len(k.meantToStay) == 0 {
		return
	}
	k.kept = newSparing(SpareRules{}, proc.Info{})
	pipes, stays := e.plumbingOf(members, sockets), map[int]bool{}
	for before := -1; len(stays) > before; {
		before = len(stays)
		for _, member := range members {
			if stays[member.pid] || !e.mayKeep(member) {
				continue
			}
			use, inUse := uses[member.pid]
			switch {
			case k.meantToStay[member.Info().Identity] != "":
			case inUse && !k.kept.covers(member):
				k.uses[member.Info().Identity] = use
				// A headless browser's GPU helper connects to the display too, and exits with its browser.
				if args, _ := proc.Args(member.pid); !k.judged[member.pid].own && !agents.IsChromiumHelper(args) {
					k.kept.add(split.Innermost(member.pid).Own...)
				}
			case !k.kept.covers(member) && !e.helps(member, stays, pipes, sockets):
				continue
			}
			k.kept.add(member.Info())
			k.members, stays[member.pid] = append(k.members, member), true
		}
		uses = e.usesOf(members, slices.DeleteFunc(slices.Clone(sockets), func(s peers.SocketInfo) bool { return stays[s.Holder] }))
	}
}

// place divides the members into jobs, and notes which are the command's own.
func (e *Ender) place(members []*Member, rows []proc.Info) *jobs.Hierarchy {
	split, judged := jobs.SplitRun(rows, e.options.Command.Identity, shapeOnly{}), e.keeping.judged
	ownJobs := map[*jobs.Job]bool{}
	for i, row := range rows {
		if job := split.Innermost(row.PID); job != nil && (job.IsCommand() || e.isChosen(members[i]) || judged[row.PID] == placement{true, row.PGID}) {
			ownJobs[job] = true
		}
	}
	for _, row := range rows {
		judged[row.PID] = placement{ownJobs[split.Innermost(row.PID)], row.PGID}
	}
	return split
}

// shapeOnly divides a run by its process groups and parents alone. That an agent talks to
// a process is no reason to spare it.
type shapeOnly struct{}

func (shapeOnly) Identify(proc.Info) agents.Match { return agents.Match{} }
func (shapeOnly) IsInteractive(proc.Info) bool    { return false }
func (shapeOnly) TalksTo(_, _ proc.Info) bool     { return false }

// usesOf says how each member that may stay is in use.
func (e *Ender) usesOf(members []*Member, sockets peers.Sockets) map[int]peers.Use {
	_, all := sockets.Uses()
	// Whoever names a browser or a database also means its own helpers, which are in use too.
	e.namedInUse = e.namedInUse || slices.ContainsFunc(e.options.Named, func(id proc.Identity) bool { return all[id.PID] != peers.Use{} })
	uses := map[int]peers.Use{}
	for _, member := range members {
		if use := all[member.pid]; use != (peers.Use{}) && e.mayKeep(member) && e.useProtects(member) {
			uses[member.pid] = use
		}
	}
	return uses
}

// unspared lists the members that no standing rule spares, parents first.
func (e *Ender) unspared(l look) (members []*Member) {
	e.applyStandingRules(l)
	met := map[int]bool{}
	for _, member := range l.members {
		met[member.pid] = true
		if !e.isSpared(member) {
			members = append(members, member)
		}
	}
	// A walk can miss a process. If that one was in use, it and its helpers would then be ended.
	for _, member := range e.keeping.members {
		if !met[member.pid] && !member.Info().GoneBy(e.system.Read(member.pid)) {
			members = append(members, member)
		}
	}
	return members
}

// socketsOf returns the members' Unix sockets and windows. It leaves out the sockets that
// the tree was started with, such as a launcher's stray connection to its display, which
// every member would otherwise stay for.
func (e *Ender) socketsOf(members []*Member) peers.Sockets {
	guessed, isMember, isOurs := e.options.Inherited == nil || e.options.Inherited.Guessed, map[int]bool{}, map[uint64]bool{}
	var holders []int
	for _, member := range members {
		isMember[member.pid] = true
		for _, pipe := range member.pipes() {
			if pipe.Socket && (guessed || !e.inherited[pipe.ID]) {
				isOurs[pipe.ID.Inode], holders = true, append(holders, member.pid)
			}
		}
	}
	// Where the system withholds the evidence, nothing is in use.
	sockets, _ := peers.UnixSockets(slices.Compact(holders))
	windows, _ := peers.Windows()
	return append(slices.DeleteFunc(sockets, func(s peers.SocketInfo) bool { return !isOurs[s.ID] }),
		slices.DeleteFunc(windows, func(w peers.SocketInfo) bool { return !isMember[w.Holder] })...)
}

// helps reports whether a process works for a staying process that is not its ancestor. The staying
// process either feeds its stdin, as ssh feeds a ProxyCommand, or is older and shares a socket pair
// with it, as a browser does with its crash handler.
func (e *Ender) helps(member *Member, stays map[int]bool, pipes plumbing, sockets peers.Sockets) bool {
	staying := func(other *Member) bool { return stays[other.pid] }
	if stdin, found := e.pipeAt(member, unix.Stdin); found && slices.ContainsFunc(pipes.across(stdin), staying) {
		return true
	}
	for _, own := range sockets {
		if own.Holder != member.pid || own.Path != "" {
			continue
		}
		olderStays := slices.ContainsFunc(pipes.sockets[own.Peer], func(other *Member) bool {
			return staying(other) && proc.ByAge(other.Info(), member.Info()) < 0
		})
		// Both ends of a socket pair are nameless. A client's connection has a name at the server's
		// end.
		if olderStays && slices.ContainsFunc(sockets, func(s peers.SocketInfo) bool { return s.ID == own.Peer && s.Path == "" }) {
			return true
		}
	}
	return false
}

// noteSpared adds a process to the report, with the reason if a verdict has kept it.
func (e *Ender) noteSpared(member *Member) {
	e.aftermath.Spared.Add(member.String)
	if e.keeping == nil {
		return
	}
	if use, found := e.keeping.uses[member.Info().Identity]; found {
		e.aftermath.InUse.Add(func() string { return member.String() + ", as " + use.String() })
	}
	// The descendants of a process that is meant to stay have the same reason, so only the first is
	// named.
	if why := e.keeping.meantToStay[member.Info().Identity]; why != "" && (member.Parent == nil || e.keeping.meantToStay[member.Parent.Info().Identity] == "") {
		e.aftermath.MeantToStay.Add(func() string { return member.String() + ", as " + why })
	}
}
