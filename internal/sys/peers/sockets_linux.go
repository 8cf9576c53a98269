//go:build !model

package peers

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/sys/proc"
)

// Check says why this system cannot show descriptors, or returns nil.
func Check() error { return proc.Check() }

// Inspector reads each of the kernel's socket tables, and each process's descriptors,
// once, when they are first needed, so a fresh look takes a new Inspector. The zero value knows of Unix
// sockets only. Several goroutines may use it at once.
type Inspector struct {
	// Internet reads the TCP and UDP sockets of a process's network namespace.
	Internet func(pid int) ([]SocketInfo, error)

	// listings has a listing for each PID.
	listings sync.Map

	// tables guards the rest.
	tables sync.Mutex
	// networks has a table for each network namespace, by the namespace's name.
	networks map[string]*network
	home     string
}

// network is the sockets of one network namespace.
type network struct {
	sockets map[uint64]SocketInfo
	// hasInternet says that the TCP and UDP sockets, which cost the most, are in.
	hasInternet, foreign bool
	// noPeers says why sock_diag failed, and err why a table is missing.
	noPeers, err error
}

// HoldsSocket reports whether a process has a socket that is wanted. It reads no table, and
// its only error is ErrHidden.
func HoldsSocket(pid int, wanted func(id uint64) bool) (bool, error) {
	held := listStreams(pid)
	return slices.ContainsFunc(held.streams, func(s openStream) bool { return s.Kind == Socket && wanted(s.ID) }), held.err
}

func (in *Inspector) socketsOf(pid int) (sockets Sockets, _ error) {
	held := in.listingOf(pid)
	in.tables.Lock()
	defer in.tables.Unlock()
	for _, stream := range held.streams {
		if stream.Kind != Socket {
			continue
		}
		s, err := in.lookUp(held.thread, stream.ID)
		if err != nil {
			return nil, err
		}
		if s.Protocol == 0 && isUnixStream(held.thread, stream.fd) {
			s = SocketInfo{ID: stream.ID, Protocol: Unix, unplaced: true}
		}
		if s.Protocol != 0 {
			sockets = append(sockets, s)
		}
	}
	return sockets, held.err
}

// Listeners returns the sockets of our network namespace that listen on a TCP or UDP port.
func (in *Inspector) Listeners(port int) (listeners Sockets, _ error) {
	in.tables.Lock()
	defer in.tables.Unlock()
	home := in.homeNetwork()
	in.addInternet(home, os.Getpid())
	for _, s := range home.sockets {
		if s.Listening && s.Protocol != Unix && int(s.Local.Port) == port {
			listeners = append(listeners, s)
		}
	}
	return listeners, home.err
}

func isUnixStream(pid, fd int) bool {
	var name [32]byte
	n, err := unix.Getxattr(proc.Path(pid, "fd/"+strconv.Itoa(fd)), "system.sockprotoname", name[:])
	return err == nil && bytes.HasPrefix(name[:n], []byte("UNIX")) // older kernels do not add -STREAM
}

// lookUp tries our network namespace and then the process's, because a socket
// stays in the one where it was made. It gives the zero value if both lack it.
func (in *Inspector) lookUp(pid int, inode uint64) (SocketInfo, error) {
	home := in.homeNetwork()
	if s := in.find(home, os.Getpid(), inode); s.Protocol != 0 || home.err != nil {
		return s, home.err
	}
	return in.find(in.networkOf(pid), pid, inode), nil
}

func (in *Inspector) find(n *network, pid int, inode uint64) SocketInfo {
	if _, known := n.sockets[inode]; !known {
		in.addInternet(n, pid)
	}
	return n.sockets[inode]
}

// addInternet reads the TCP and UDP tables, once, through a process that is in n.
func (in *Inspector) addInternet(n *network, pid int) {
	if n.hasInternet || n.err != nil || in.Internet == nil {
		return
	}
	sockets, err := in.Internet(pid)
	n.hasInternet, n.err = true, err
	for _, s := range sockets {
		s.foreign = n.foreign
		n.sockets[s.ID] = s
	}
}

// place looks in other network namespaces for the sockets that no table has shown. In a tree with a
// listener, those that remain will count as clients. So place then reads the tables again, in case
// they were only made or closed since the first reading.
func (in *Inspector) place(sockets Sockets, pids []int) Sockets {
	in.tables.Lock()
	in.search(sockets, pids)
	in.tables.Unlock()
	if !sockets.anyUnplaced() || !newInside(sockets).listensOnPath {
		return sockets
	}
	var fresh Inspector
	fresh.homeNetwork()
	fresh.search(sockets, append([]int{os.Getpid()}, pids...))
	return slices.DeleteFunc(sockets, func(s SocketInfo) bool { return s.unplaced && hasClosed(s.Holder, s.ID) })
}

// hasClosed is false if the process cannot be examined.
func hasClosed(pid int, socket uint64) bool {
	holds, err := HoldsSocket(pid, func(id uint64) bool { return id == socket })
	return err == nil && !holds
}

func (all Sockets) anyUnplaced() bool {
	return slices.ContainsFunc(all, func(s SocketInfo) bool { return s.unplaced })
}

// search looks for unplaced sockets in the namespaces of all the processes, as a
// browser holds sockets that its sandboxed children made.
func (in *Inspector) search(sockets Sockets, pids []int) {
	for _, pid := range pids {
		if !sockets.anyUnplaced() {
			break
		}
		table := in.networkOf(pid).sockets
		for i, s := range sockets {
			if found, known := table[s.ID]; s.unplaced && known {
				found.Holder = s.Holder
				sockets[i] = found
			}
		}
	}
}

// missingPeers says why the Unix sockets that were read have no peers.
func (in *Inspector) missingPeers() error {
	if home := in.networks[in.home]; home != nil && home.noPeers != nil {
		return fmt.Errorf("cannot tell whether a Unix socket has a peer: %w", home.noPeers)
	}
	return nil
}

func (in *Inspector) homeNetwork() *network {
	if in.networks == nil {
		in.home, _ = os.Readlink("/proc/self/ns/net") // a kernel may have no namespaces
		home := &network{sockets: map[uint64]SocketInfo{}}
		home.noPeers = dumpUnixSockets(func(s SocketInfo) { home.sockets[s.ID] = s })
		if home.noPeers != nil {
			home.readWithoutPeers(os.Getpid())
		}
		for id, s := range home.sockets {
			s.peerPath = home.sockets[s.Peer].Path
			if s.peerPath != "" {
				home.sockets[id] = s
			}
		}
		in.networks = map[string]*network{in.home: home}
	}
	return in.networks[in.home]
}

func (in *Inspector) networkOf(pid int) *network {
	name, err := os.Readlink(proc.Path(pid, "ns/net"))
	if err != nil {
		name = strconv.Itoa(pid) // a sandbox hides the name, but not the tables
	}
	// A table may have failed because the process that it was read through exited.
	if known := in.networks[name]; known == nil || known.foreign && known.err != nil {
		n := &network{sockets: map[uint64]SocketInfo{}, foreign: true}
		n.readWithoutPeers(pid)
		n.guessDisplay()
		in.networks[name] = n
	}
	return in.networks[name]
}

// readWithoutPeers serves where sock_diag cannot reach. This table has no peers,
// so every connection counts as a live one from outside.
func (n *network) readWithoutPeers(pid int) {
	const flagsAt, stateAt, inodeAt, accepting, connected = 3, 5, 6, "00010000", "03"
	// /proc/PID/net is there even where /proc is mounted with subset=pid.
	table, err := os.ReadFile(proc.Path(pid, "net/unix"))
	if err != nil {
		n.err = fmt.Errorf("cannot read this system's socket tables: %w", err)
	}
	for line := range strings.Lines(string(table)) {
		fields := strings.Fields(line)
		if len(fields) <= inodeAt {
			continue
		}
		if inode, _ := strconv.ParseUint(fields[inodeAt], 10, 64); inode != 0 {
			_, path, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " "+fields[inodeAt]+" ")
			n.sockets[inode] = SocketInfo{
				ID: inode, Protocol: Unix, Path: path, Listening: fields[flagsAt] == accepting, Connected: fields[stateAt] == connected,
			}
		}
	}
}

// guessDisplay is for a sandbox, whose table shows both ends of a connection to a display, and does
// not say which two belong together. So every client there is taken to be the display's.
func (n *network) guessDisplay() {
	var display SocketInfo
	for _, s := range n.sockets {
		if s.Connected && isDisplay(s.Path) {
			display = s
		}
	}
	for id, s := range n.sockets {
		if display.ID != 0 && s.Connected && s.Path == "" {
			s.Peer, s.peerPath = display.ID, display.Path
			n.sockets[id] = s
		}
	}
}
