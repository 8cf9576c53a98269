package orphans

import (
	"maps"
	"slices"

	"github.com/diewith/diewith/internal/sys/peers"
	"github.com/diewith/diewith/internal/sys/proc"
)

// world is a made-up machine, by PID. A process whose parent is not in it has been
// adopted, and an end that nobody in it holds is closed.
type world map[int]inhabitant

type inhabitant struct {
	// group and session are 0 for those that the launcher was in.
	parent, group, session int
	streams                map[int]peers.End
	// private has the streams that it made itself.
	private map[int]peers.End

	launcher, serving, nohup, background, hidden, kept, deleted bool
	agent, starter                                              string
}

func reads(pipe uint64) peers.End { return peers.End{Stream: peers.Stream{Kind: peers.Pipe, ID: pipe}} }

func writes(pipe uint64) peers.End { return opposite(reads(pipe)) }

// socket gives an end of a pair, whose IDs differ in the lowest bit.
func socket(id uint64) peers.End { return peers.End{Stream: peers.Stream{Kind: peers.Socket, ID: id}} }

var closedTerminal = peers.End{Stream: peers.Stream{Kind: peers.ClosedTerminal}}

func opposite(end peers.End) peers.End {
	switch end.Kind {
	case peers.Pipe:
		end.Writing = !end.Writing
	case peers.Socket:
		end.ID ^= 1
	default:
		return peers.End{}
	}
	return end
}

func (i inhabitant) holds() []peers.End {
	return slices.AppendSeq(slices.Collect(maps.Values(i.streams)), maps.Values(i.private))
}

func (w world) without(pids ...int) world {
	rest := maps.Clone(w)
	maps.DeleteFunc(rest, func(pid int, _ inhabitant) bool { return slices.Contains(pids, pid) })
	return rest
}

// evidence is what gather would find.
func (w world) evidence() (adopted []*process) {
	open, found := ends{}, map[int]*process{}
	for _, i := range w {
		for _, end := range i.holds() {
			open[end] = true
		}
	}
	for _, pid := range slices.Sorted(maps.Keys(w)) {
		i := w[pid]
		if i.launcher {
			continue
		}
		p := &process{
			Info:   proc.Info{Identity: proc.Identity{PID: pid, Birth: proc.Birth(pid)}, PGID: i.group, SID: i.session},
			parent: found[i.parent], hidden: i.hidden, kept: i.kept, directoryDeleted: i.deleted,
			signs: Signs{IgnoresHangup: i.nohup, InBackground: i.background, Starter: i.starter, LeadsSession: i.session == pid},
		}
		for fd := range 100 {
			end, inherited := i.streams[fd]
			if !inherited {
				end = i.private[fd]
			}
			if end.Kind != peers.Other && !i.hidden {
				gone := inherited && end.HasPeer() && !open[opposite(end)]
				p.descriptors = append(p.descriptors, peers.Descriptor{FD: fd, Near: end, Far: opposite(end), Inherited: inherited, PeerGone: gone})
			}
		}
		if i.serving {
			p.sockets = peers.Sockets{{ID: 1 << 40, Protocol: peers.TCP, Listening: true, Waiting: []uint64{0}}}
		}
		if i.agent != "" {
			p.origins = []Origin{{Agent: i.agent}}
		}
		found[pid] = p
		if p.parent == nil {
			adopted = append(adopted, p)
		} else {
			p.parent.children = append(p.parent.children, p)
		}
	}
	return adopted
}
