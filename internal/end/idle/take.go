package idle

import (
	"fmt"
	"os"
	"time"

	"github.com/diewith/diewith/internal/sys/inspect"
	"github.com/diewith/diewith/internal/sys/peers"
	"github.com/diewith/diewith/internal/sys/proc"
	"github.com/diewith/diewith/internal/sys/usage"
)

// Take samples the processes of one tree. The trees of one look at the machine can
// share an inspector, and the next look needs a new one.
func Take(at time.Duration, tree []proc.Info, inspector *inspect.Inspector) Sample {
	sample := Sample{At: at, Processes: make(map[proc.Identity]Process, len(tree))}
	var pids []int
	for _, member := range tree {
		process, err := read(member)
		switch {
		case err == nil:
			sample.Processes[member.Identity] = process
			pids = append(pids, member.PID)
		case !member.Gone():
			return Sample{At: at, Unreadable: fmt.Errorf("process %d hides what it does", member.PID)}
		}
	}
	sockets, err := inspector.Sockets(pids...)
	if err != nil {
		return Sample{At: at, Unreadable: err}
	}
	sample.Connection, sample.Listener = describe(sockets, inheritedSockets(sockets, inspector))
	sample.Visits = inspector.Visits(sockets.Ports())
	return sample
}

func read(member proc.Info) (Process, error) {
	work, err := usage.WorkOf(member.PID)
	if err != nil {
		return Process{}, err
	}
	// Not every system says which call a process is in.
	work.InSleepCall = work.InSleepCall || member.Name == "sleep"
	holdings, err := inspect.HoldingsOf(member.PID)
	return Process{work, holdings}, err
}

// inheritedSockets finds the sockets that the tree did not make. Those are the ones
// that we hold too, and the Unix sockets that it has as stdin, stdout or stderr. Node
// gives its children such sockets in place of pipes, as systemd does for its journal.
func inheritedSockets(sockets peers.Sockets, inspector *inspect.Inspector) map[uint64]bool {
	if len(sockets) == 0 {
		return nil
	}
	// A socket that is missed here counts as the tree's own, so errors do no harm.
	inherited, holders := map[uint64]bool{}, map[int]bool{}
	ours, _ := inspector.Sockets(os.Getpid())
	for _, socket := range ours {
		inherited[socket.ID] = true
	}
	standard := map[peers.Stream]bool{}
	for _, socket := range sockets {
		for fd := 0; fd <= 2 && !holders[socket.Holder]; fd++ {
			stream, _ := peers.StreamOf(socket.Holder, fd)
			standard[stream] = true
		}
		holders[socket.Holder] = true
		if socket.Protocol == peers.Unix && standard[peers.Stream{Kind: peers.Socket, ID: socket.ID}] {
			inherited[socket.ID] = true
		}
	}
	return inherited
}

// describe gives a clause for one of a tree's connections that leads out of it, and
// for one of its listeners. Each is "" if there is none.
func describe(sockets peers.Sockets, inherited map[uint64]bool) (connection, listener string) {
	type route struct{ from, to peers.Address }
	own, ownRoutes := map[uint64]bool{}, map[route]bool{}
	for _, s := range sockets {
		own[s.ID], ownRoutes[route{s.Local, s.Remote}] = true, true
	}
	for _, s := range sockets {
		switch {
		case s.PeerGone || inherited[s.ID]:
		case len(s.Waiting) > 0:
			connection = "it has a client waiting"
		case s.Listening && s.Protocol == peers.Unix:
			listener = "it listens on a Unix socket"
		case s.Listening:
			listener = fmt.Sprintf("it listens on port %d", s.Local.Port)
		case s.Protocol == peers.Unix && !own[s.Peer]:
			connection = "it has a connection to another program"
		case s.Protocol != peers.Unix && !ownRoutes[route{s.Remote, s.Local}]:
			connection = "it has a network connection"
		}
	}
	return connection, listener
}
