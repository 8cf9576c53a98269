package tree

import (
	"maps"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/sys/peers"
	"github.com/diewith/diewith/internal/sys/proc"
)

// A worker is a process whose output goes back to the process that feeds it, as with
// a child that Node spawns. Its stdin is a pipe of the tree's, but it is no reader:
// nothing that it has yet to write will be wanted once its feeder is gone.

// mostWorkerLooks bounds the processes that are looked at to find the workers.
const mostWorkerLooks = 4 * closeLooks

// stdio is a stdin and a stdout that are both pipes or sockets of the tree's.
type stdio struct{ in, out proc.Pipe }

func (e *Ender) stdioOf(pid int) (streams stdio, found bool) {
	if streams.in, found = e.pipeAt(pid, unix.Stdin); found {
		streams.out, found = e.pipeAt(pid, unix.Stdout)
	}
	return streams, found
}

// workers is what is known of them.
type workers struct {
	// stdins has the workers by PID. streams also finds what they start later, but
	// cannot stand alone: macOS renames a pipe once its reader has gone.
	stdins  map[int]proc.Pipe
	streams map[stdio]bool
	// judged holds the PIDs that have been looked at, and sawAll says that the tree was
	// small enough for all to be.
	judged map[int]bool
	sawAll bool
	// due says that the next scan must begin with a look.
	due bool
}

func newWorkers() workers {
	return workers{stdins: map[int]proc.Pipe{}, streams: map[stdio]bool{}, judged: map[int]bool{}, due: true}
}

// isWorker is for a process whose stdin is a pipe of the tree's. known is false until
// the next scan for one that the last look missed, as a walk may while its parent dies.
func (e *Ender) isWorker(pid int) (worker, known bool) {
	w := &e.workers
	streams, found := e.stdioOf(pid)
	switch {
	case !found:
	case w.stdins[pid] == streams.in, w.streams[streams]:
		return true, true
	case w.sawAll && !w.judged[pid]:
		w.due = true
		return false, false
	}
	return false, true
}

// findWorkers judges each process once. The first look must come before the signals
// that end the writers of a pipeline, whose filters would then look unfed.
func (e *Ender) findWorkers() {
	w := &e.workers
	var members []*Member
	candidates, sawAll := map[*Member]stdio{}, true
	e.finder.Walk(func(member *Member) {
		if !sawAll || member.pid < 0 {
			return
		}
		streams, found := e.stdioOf(member.pid)
		if members = append(members, member); found {
			candidates[member] = streams
		}
		member.endsWalk = !found && member.lastOfCrowd != 0 || len(members) == mostWorkerLooks
		sawAll = !member.endsWalk
	})
	fresh := slices.DeleteFunc(slices.Collect(maps.Keys(candidates)), func(m *Member) bool { return w.judged[m.pid] })
	for _, member := range members {
		w.judged[member.pid] = true
	}
	if w.sawAll, w.due = sawAll, false; len(fresh) == 0 {
		return
	}
	var onSockets []int
	for member, streams := range candidates {
		if streams.in.Socket || streams.out.Socket {
			onSockets = append(onSockets, member.pid)
		}
	}
	sockets, _ := peers.UnixSockets(onSockets) // without peers, it is as if the feeder had gone
	pipes := e.plumbingOf(members, sockets)
	for _, member := range fresh {
		streams := candidates[member]
		feeders := pipes.across(streams.in)
		out := outputAfterFilters(member, feeders, candidates, pipes)
		consumers := pipes.across(out)
		// The feeder may have closed its end, or died. It made both, so they are of
		// one kind, and nobody but an ancestor reads the output.
		unfed := len(feeders) == 0 && (sawAll || out.Socket) && streams.in.Socket == out.Socket
		if overlap(feeders, consumers) || unfed && !slices.ContainsFunc(consumers, func(m *Member) bool { return !member.descendsFrom(m) }) {
			w.stdins[member.pid], w.streams[streams] = streams.in, true
		}
	}
}

// outputAfterFilters follows a process's output down a pipeline, as in
// "server | tee log", until it reaches a feeder or leaves the candidates.
func outputAfterFilters(member *Member, feeders []*Member, candidates map[*Member]stdio, pipes plumbing) proc.Pipe {
	for range len(candidates) { // a pipeline can be a ring
		consumers := pipes.across(candidates[member].out)
		next := slices.IndexFunc(consumers, func(m *Member) bool {
			streams, found := candidates[m]
			return found && slices.Contains(pipes.across(streams.in), member)
		})
		if next < 0 || overlap(feeders, consumers) {
			break
		}
		member = consumers[next]
	}
	return candidates[member].out
}

func overlap(a, b []*Member) bool {
	return slices.ContainsFunc(a, func(m *Member) bool { return slices.Contains(b, m) })
}

func (m *Member) descendsFrom(ancestor *Member) bool {
	return m.Parent != nil && (m.Parent == ancestor || m.Parent.descendsFrom(ancestor))
}
