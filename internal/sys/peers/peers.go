// Package peers says what is at the other end of a process's pipes and sockets.
// It asks /proc and sock_diag on Linux, and proc_info on macOS. Looking consumes
// no data and sends no signal.
//
// A PID may change hands between two calls, so nothing read here is proof of
// identity.
//
// The keeper and the library link this package, so it imports nothing that has
// work to do at start-up. Package inspect adds Linux's TCP and UDP tables.
package peers

import "errors"

// ErrHidden says that one process cannot be examined, though others can. It may
// be another user's, forbid debugging, or just have exited.
var ErrHidden = errors.New("the system hides its descriptors")

// Kind is what a descriptor is connected to.
type Kind int

// The kinds.
const (
	// Other is a file, a device, an open terminal, a closed descriptor, or a named
	// FIFO, which can always gain another peer.
	Other Kind = iota
	Pipe
	Socket
	// ClosedTerminal is a terminal whose window or connection has gone.
	ClosedTerminal
)

// Stream is what one of a process's descriptors refers to. Two descriptors of
// the same end of a pipe or socket give equal Streams.
type Stream struct {
	Kind Kind
	ID   uint64
}

// HasPeer reports whether the stream is of a kind that has another end.
func (s Stream) HasPeer() bool { return s.Kind == Pipe || s.Kind == Socket }

// Sockets returns the sockets of the processes that can be examined.
func (in *Inspector) Sockets(pids ...int) (Sockets, error) {
	var all Sockets
	for _, pid := range pids {
		sockets, err := in.socketsOf(pid)
		if err != nil && !errors.Is(err, ErrHidden) {
			return nil, err
		}
		for _, s := range sockets {
			s.Holder = pid
			all = append(all, s)
		}
	}
	return in.place(all, pids), nil
}
