package tree

import (
	"iter"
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
	written := map[proc.PipeID]bool{}
	finder.Walk(func(member *Member) {
		for _, pipe := range pipesOf(member.pid, nil) {
			written[pipe.ID] = written[pipe.ID] || pipe.Writes && !pipe.Socket
		}
	})
	maps.DeleteFunc(written, func(_ proc.PipeID, isWritten bool) bool { return isWritten })
	return &Inherited{Pipes: slices.Collect(maps.Keys(written)), Guessed: true}
}

func pipesOf(pid int, except []proc.PipeID) iter.Seq2[int, proc.Pipe] {
	return func(yield func(int, proc.Pipe) bool) {
		for _, fd := range proc.Descriptors(pid) {
			if pipe, found := proc.PipeAt(pid, fd, except); found && !yield(fd, pipe) {
				return
			}
		}
	}
}

// pipesOf lists a process's descriptors of the pipes and sockets made inside the tree.
func (e *Ender) pipesOf(pid int) iter.Seq2[int, proc.Pipe] { return pipesOf(pid, e.inherited.Pipes) }

func (e *Ender) pipeAt(pid, fd int) (proc.Pipe, bool) { return proc.PipeAt(pid, fd, e.inherited.Pipes) }

// writtenPipes returns the pipes that a member can write to.
func (e *Ender) writtenPipes() map[proc.PipeID]bool {
	written := map[proc.PipeID]bool{}
	e.finder.Walk(func(member *Member) {
		for _, pipe := range e.pipesOf(member.pid) {
			written[pipe.ID] = written[pipe.ID] || pipe.Writes
		}
	})
	return written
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
