// Package inspect reads what a process holds and uses: its standard streams,
// sockets, CPU time and memory. It asks /proc on Linux and proc_info on macOS.
// Looking consumes no data and sends no signal.
//
// A PID may change hands between two calls, so nothing read here is proof of
// identity.
package inspect

import (
	"errors"
	"slices"
	"time"
)

// ErrHidden says that one process cannot be examined, though others can. It may
// be another user's, forbid debugging, or just have exited.
var ErrHidden = errors.New("the system hides its descriptors")

// Usage is what some processes use between them.
type Usage struct {
	// Memory is the sum of their resident sizes, in bytes.
	Memory uint64
	// CPU is their user and system time. It is 0 where Check fails.
	CPU time.Duration
}

// UsageOf adds up the processes that can still be read.
func UsageOf(pids ...int) (total Usage) {
	for _, pid := range pids {
		usage := usageOf(pid)
		total.Memory += usage.Memory
		total.CPU += usage.CPU
	}
	return total
}

// Sockets returns the sockets of the processes that can be examined.
func (in *Inspector) Sockets(pids ...int) (Sockets, error) {
	var all Sockets
	for _, pid := range pids {
		sockets, err := in.socketsOf(pid)
		if err != nil && !errors.Is(err, ErrHidden) {
			return nil, err
		}
		all = append(all, sockets...)
	}
	return in.place(all, pids), nil
}

// Holding returns those of the processes that listen on a port.
func (in *Inspector) Holding(port int, pids []int) (holders []int, _ error) {
	for _, pid := range pids {
		sockets, err := in.Sockets(pid)
		if err != nil {
			return nil, err
		}
		if slices.Contains(sockets.Ports(), port) {
			holders = append(holders, pid)
		}
	}
	return holders, nil
}

// StreamKind is what a standard stream is connected to.
type StreamKind int

// The kinds.
const (
	// Other is a file, a device, an open terminal, a closed descriptor, or a named
	// FIFO, which can always gain another peer.
	Other StreamKind = iota
	Pipe
	Socket
	// ClosedTerminal is a terminal whose window or connection has gone.
	ClosedTerminal
)

// Stream is what one of a process's descriptors refers to. Two descriptors of
// the same end of a pipe or socket give equal Streams.
type Stream struct {
	Kind StreamKind
	id   uint64
}

// HasPeer reports whether the stream is of a kind that has another end.
func (s Stream) HasPeer() bool { return s.Kind == Pipe || s.Kind == Socket }

// Service is the job of a service manager that a process is in.
type Service struct {
	// ID is the same for all of a service's processes, and "" for any other.
	ID string
	// Name is the unit's name, where the system gives one.
	Name string
	// Main says that the manager started this very process. Where it is false,
	// that is unknown.
	Main bool
}
