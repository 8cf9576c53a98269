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
	"strings"
	"sync"

	"github.com/diewith/diewith/internal/sys/peers"
	"github.com/diewith/diewith/internal/sys/proc"
	"github.com/diewith/diewith/internal/sys/snapshot"
)

// Check says why this system cannot show descriptors and CPU time, or returns nil.
func Check() error { return peers.Check() }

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
	makePeers sync.Once
	peers     *peers.Inspector
	// visits are by the server's port.
	visits map[int][]Visit
}

// Peers returns an inspector that knows of TCP and UDP sockets too.
func (in *Inspector) Peers() *peers.Inspector {
	in.makePeers.Do(func() { in.peers = in.newPeers() })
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

// HasWindow reports whether a process is seen to be connected to a display. A connection
// that its parent holds too was only inherited.
func (in *Inspector) HasWindow(process proc.Info) bool {
	windows, _ := peers.Windows()
	sockets, _ := in.Sockets(process.PID)
	if len(sockets) > 0 {
		parents, _ := in.Sockets(process.PPID)
		sockets = slices.DeleteFunc(sockets, func(own peers.SocketInfo) bool {
			return slices.ContainsFunc(parents, func(s peers.SocketInfo) bool { return s.ID == own.ID })
		})
	}
	_, uses := append(sockets, windows...).Uses()
	return uses[process.PID].Display != ""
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

type directory struct {
	path    string
	deleted bool
}

var directories = snapshot.Fact[directory]{Read: readDirectory}

// DirectoryOf returns a process's working directory, even if that has been deleted. It
// is "" if it is hidden.
func DirectoryOf(table *snapshot.Snapshot, process proc.Info) (path string, deleted bool) {
	found := directories.Of(table, process)
	return found.path, found.deleted
}

func readDirectory(process proc.Info) directory {
	path := Directory(process.PID)
	if mayBeDeleted(path) {
		if _, err := os.Lstat(path); errors.Is(err, os.ErrNotExist) {
			return directory{strings.TrimSuffix(path, " (deleted)"), true} // Linux adds that mark
		}
	}
	return directory{path, false}
}
