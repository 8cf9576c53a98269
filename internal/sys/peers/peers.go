// Package peers says what is at the other end of a process's pipes and sockets.
// It asks /proc and sock_diag on Linux, and proc_info on macOS. Looking consumes
// no data and sends no signal.
//
// A PID may change hands between two calls, so nothing read here is proof of
// identity.
//
// The Go library links this package, so it does without prometheus/procfs. Package inspect adds
// Linux's TCP and UDP tables.
package peers

import "errors"

// ErrHidden says that one process cannot be examined, though others can. It may
// be another user's, forbid debugging, or just have exited.
var ErrHidden = errors.New("the system hides its descriptors")

// Kind is what a descriptor is connected to.
type Kind int

// The kinds.
const (
	// Other is a file, a closed descriptor, or a named FIFO, which can always gain
	// another peer.
	Other Kind = iota
	Pipe
	Socket
	// ClosedTerminal is a terminal whose window or connection has gone.
	ClosedTerminal
	// Terminal is either end of a terminal that is still open.
	Terminal
	// Null is /dev/null.
	Null
)

// Stream is what one of a process's descriptors refers to. Two descriptors of
// the same end of a pipe or socket give equal Streams.
type Stream struct {
	Kind Kind
	ID   uint64
}

// HasPeer reports whether the stream is of a kind that has another end.
func (s Stream) HasPeer() bool { return s.Kind == Pipe || s.Kind == Socket }

// End is one of the two ends of a pipe or socket.
type End struct {
	Stream
	// Writing tells a pipe's ends apart on Linux, where they share an ID.
	Writing bool
}

// Descriptor is a process's hold on a pipe, a socket, a terminal or /dev/null.
type Descriptor struct {
	FD int
	// Far is the zero End where the system does not name it.
	Near, Far End
	// Inherited says that it is a standard stream, or would survive an exec, as
	// whatever the process was started with has done.
	Inherited bool
	// PeerGone says that the far end is closed, and Hidden that the system does
	// not tell. Only an inherited descriptor is asked, and past stderr no TCP one.
	PeerGone, Hidden bool
	// BrokenPair says that it is a Unix socket with no address, as socketpair(2) makes,
	// whose far end is closed. It is set whether or not the descriptor is inherited.
	BrokenPair bool
}

const stderr = 2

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
