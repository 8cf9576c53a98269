package tree

import (
	"github.com/diewith/diewith/internal/sys/peers"
	"github.com/diewith/diewith/internal/sys/proc"
)

// plumbing says which members hold each end of the tree's own pipes and sockets.
type plumbing struct {
	readers, writers map[proc.PipeID][]*Member
	// sockets and peerOf go by the inode, which is all that package peers gives.
	sockets map[uint64][]*Member
	peerOf  map[uint64]uint64
}

// plumbingOf reads the members' descriptors. It knows the peers of those sockets only.
func (e *Ender) plumbingOf(members []*Member, sockets peers.Sockets) plumbing {
	p := plumbing{map[proc.PipeID][]*Member{}, map[proc.PipeID][]*Member{}, map[uint64][]*Member{}, map[uint64]uint64{}}
	for _, socket := range sockets {
		p.peerOf[socket.ID] = socket.Peer
	}
	for _, member := range members {
		var held []proc.Pipe
		for _, pipe := range e.pipesOf(member.pid) {
			held = append(held, pipe)
		}
		// One that has exited meanwhile must not seem to hold half of what it did.
		if len(held) == 0 || len(proc.Descriptors(member.pid)) == 0 {
			continue
		}
		for _, pipe := range held {
			switch {
			case pipe.Socket:
				p.sockets[pipe.ID.Inode] = append(p.sockets[pipe.ID.Inode], member)
			case pipe.Writes:
				p.writers[pipe.ID] = append(p.writers[pipe.ID], member)
			default:
				p.readers[pipe.ID] = append(p.readers[pipe.ID], member)
			}
		}
	}
	return p
}

// across lists the members that hold the other end.
func (p plumbing) across(end proc.Pipe) []*Member {
	switch {
	case end.Socket:
		return p.sockets[p.peerOf[end.ID.Inode]]
	case end.Writes:
		return p.readers[end.ID]
	}
	return p.writers[end.ID]
}
