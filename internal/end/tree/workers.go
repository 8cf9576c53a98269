package tree

import (
	"slices"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/sys/peers"
	"github.com/diewith/diewith/internal/sys/proc"
)

// A worker is a process whose output goes back to the process that feeds it, as with
// a child that Node spawns. Its stdin is a pipe of the tree's, but it is no reader:
// nothing that it has yet to write will be wanted once its feeder is gone.

// stdio is a stdin and a stdout that are both pipes or sockets of the tree's.
type stdio struct{ in, out proc.Pipe }

func (e *Ender) stdioOf(member *Member) (streams stdio, found bool) {
	streams.in, found = e.pipeAt(member, unix.Stdin)
	if found {
		streams.out, found = e.pipeAt(member, unix.Stdout)
	}
	return streams, found
}

// workers remembers which processes have been found to be workers.
type workers struct {
	// streams has the verdict on each pair that has been seen, which also covers what a
	// worker starts later.
	streams map[stdio]bool
	// stdins has the workers by PID, because macOS renames a pipe once its reader has gone.
	stdins map[int]proc.Pipe
	// seen holds the PIDs that have been looked at.
	seen map[int]bool
}

func newWorkers() workers {
	return workers{stdins: map[int]proc.Pipe{}, streams: map[stdio]bool{}, seen: map[int]bool{}}
}

func (e *Ender) isWorker(member *Member) bool {
	streams, found := e.stdioOf(member)
	return found && (e.workers.stdins[member.pid] == streams.in || e.workers.streams[streams])
}

// findWorkers judges each process once. That must come before the signals that end the
// writers of a pipeline, whose filters would then look unfed.
func (e *Ender) findWorkers(l look) {
	w := &e.workers
	var pipes *plumbing
	for _, member := range l.members {
		if w.seen[member.pid] {
			continue
		}
		w.seen[member.pid] = true
		streams, found := e.stdioOf(member)
		if !found {
			continue
		}
		if _, judged := w.streams[streams]; !judged {
			if pipes == nil {
				pipes = new(e.plumbingOf(l.members, e.stdioSockets(l)))
			}
			w.streams[streams] = e.answersItsFeeder(member, *pipes)
		}
		if w.streams[streams] {
			w.stdins[member.pid] = streams.in
		}
	}
}

// stdioSockets returns the sockets of the members that have one for stdin or stdout.
func (e *Ender) stdioSockets(l look) peers.Sockets {
	var holders []int
	for _, member := range l.members {
		if streams, found := e.stdioOf(member); found && (streams.in.Socket || streams.out.Socket) {
			holders = append(holders, member.pid)
		}
	}
	sockets, _ := peers.UnixSockets(holders) // without peers, it is as if the feeder had gone
	return sockets
}

// answersItsFeeder follows a process's output through filters, as in "server | tee log",
// to see whether it comes back to a process that writes to its stdin.
func (e *Ender) answersItsFeeder(member *Member, pipes plumbing) bool {
	const mostFilters = 8
	streams, _ := e.stdioOf(member)
	feeders, out := map[*Member]bool{}, streams.out
	for _, feeder := range pipes.across(streams.in) {
		feeders[feeder] = true
	}
	for range mostFilters {
		var next stdio
		for _, consumer := range pipes.across(out) {
			if feeders[consumer] {
				return true
			}
			if filter, found := e.stdioOf(consumer); found && pipes.joins(out, filter.in) {
				next = filter
			}
		}
		if next == (stdio{}) {
			// The feeder may have closed its end, or died. It made both streams, so they
			// are of one kind, and nobody but an ancestor reads the output.
			return len(feeders) == 0 && streams.in.Socket == out.Socket &&
				!slices.ContainsFunc(pipes.across(out), func(m *Member) bool { return !member.descendsFrom(m) })
		}
		out = next.out
	}
	return false
}

func (m *Member) descendsFrom(ancestor *Member) bool {
	return m.Parent != nil && (m.Parent == ancestor || m.Parent.descendsFrom(ancestor))
}
