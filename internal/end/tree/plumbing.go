package tree

import (
	"maps"
	"slices"

	"github.com/diewith/diewith/internal/sys/peers"
	"github.com/diewith/diewith/internal/sys/proc"
)

// Inherited lists the pipes and sockets that a tree was started with. Reading one of
// them makes no process a reader.
type Inherited struct {
	Pipes   []proc.PipeID
	Guessed bool
}

// GuessInherited is for a tree whose start we did not see. Every socket counts, and
// every pipe that no member writes to.
func GuessInherited(finder Finder) *Inherited {
	var members []*Member
	finder.Walk(func(member *Member) { members = append(members, member) })
	return guessInherited(members)
}

func guessInherited(members []*Member) *Inherited {
	written := map[proc.PipeID]bool{}
	for _, member := range members {
		for _, pipe := range member.pipes() {
			written[pipe.ID] = written[pipe.ID] || pipe.Writes && !pipe.Socket
		}
	}
	maps.DeleteFunc(written, func(_ proc.PipeID, isWritten bool) bool { return isWritten })
	return &Inherited{Pipes: slices.Collect(maps.Keys(written)), Guessed: true}
}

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
		for _, pipe := range e.pipesOf(member) {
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

// joins reports whether what is written to one descriptor is read from another.
func (p plumbing) joins(out, in proc.Pipe) bool {
	return out.ID == in.ID && !out.Socket || in.Socket && p.peerOf[in.ID.Inode] == out.ID.Inode
}
