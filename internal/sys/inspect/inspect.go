// Package inspect reads what a process holds and uses: its ports, locks,
// watches, directory and service. It asks /proc on Linux and proc_info on macOS.
//
// A PID may change hands between two calls, so nothing read here is proof of
// identity.
package inspect

import (
	"errors"
	"os"
	"slices"
	"time"

	"github.com/diewith/diewith/internal/sys/peers"
	"github.com/diewith/diewith/internal/sys/usage"
)

// Check says why this system cannot show descriptors and CPU time, or returns nil.
func Check() error { return peers.Check() }

// Usage is what some processes use between them.
type Usage struct {
	// Memory is the sum of their resident sizes, in bytes.
	Memory uint64
	// CPU is their user and system time, with that of the children that they have
	// reaped. It is 0 where Check fails.
	CPU time.Duration
}

// UsageOf adds up the processes that can still be read.
func UsageOf(pids ...int) (total Usage) {
	for _, pid := range pids {
		total.Memory += residentSize(pid)
		total.CPU += usage.CPU(pid).Round(time.Millisecond)
	}
	return total
}

// Holdings is what a process's descriptors say about its work.
type Holdings struct {
	// Lock says that it holds a lock on a file. macOS shows only flock(2), so there
	// any file that is open for writing counts too, apart from the standard streams.
	Lock bool
	// Eventfd says that it has one of the counters by which threads wake each other on Linux.
	Eventfd bool
}

// Watches is what shows that a process is watching files for changes.
type Watches struct {
	// Files says that it has a watch by inotify, fanotify or kqueue, or has loaded a
	// library for macOS's FSEvents.
	Files bool
	// Messages counts the Mach messages that it has received, on macOS. A client of
	// FSEvents may leave no other trace than that this count grows.
	Messages uint32
}

// Visit is a TCP connection that has been closed. Linux remembers one for a minute,
// and macOS does not show any.
type Visit struct{ Client, Server peers.Address }

// Inspector reads each of the kernel's socket tables once, when it is first
// needed, so a fresh look takes a new Inspector. The zero value is ready.
type Inspector struct {
	peers *peers.Inspector
	// visits are by the server's port.
	visits map[int][]Visit
}

// Peers returns an inspector that knows of TCP and UDP sockets too.
func (in *Inspector) Peers() *peers.Inspector {
	if in.peers == nil {
		in.peers = in.newPeers()
	}
	return in.peers
}

// Visits lists the visits to ports that Sockets has found.
func (in *Inspector) Visits(ports []int) (visits []Visit) {
	for _, port := range ports {
		visits = append(visits, in.visits[port]...)
	}
	return visits
}

// Sockets returns the sockets of the processes that can be examined.
func (in *Inspector) Sockets(pids ...int) (peers.Sockets, error) { return in.Peers().Sockets(pids...) }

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

// DirectoryDeleted reports whether the working directory has been deleted.
func DirectoryDeleted(pid int) bool {
	directory := Directory(pid)
	if !mayBeDeleted(directory) {
		return false
	}
	_, err := os.Lstat(directory)
	return errors.Is(err, os.ErrNotExist)
}
