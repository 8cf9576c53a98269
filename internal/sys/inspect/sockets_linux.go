package inspect

import (
	"bytes"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"strconv"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// Inspector reads each of the kernel's socket tables once, when it is first
// needed, so a fresh look takes a new Inspector. The zero value is ready.
type Inspector struct {
	// networks has a table for each network namespace, by the namespace's name.
	networks map[string]*network
	home     string
}

// network is the sockets of one network namespace.
type network struct {
	sockets map[uint64]socket
	// owners lists the users who listen on each port.
	owners map[int][]int
	// noPeers says why sock_diag failed, and err why there is no table at all.
	noPeers, err error
}

func (in *Inspector) socketsOf(pid int) (sockets Sockets, _ error) {
	process, err := processAt(pid)
	if err != nil {
		return nil, ErrHidden
	}
	fds, err := process.FileDescriptors()
	if err != nil {
		return nil, ErrHidden
	}
	for _, fd := range fds {
		stream, _ := StreamOf(pid, int(fd)) // it may have exited since
		if stream.Kind != Socket {
			continue
		}
		s, err := in.lookUp(pid, stream.id)
		if err != nil {
			return nil, err
		}
		if s.protocol == 0 && isUnixStream(pid, int(fd)) {
			s = socket{id: stream.id, protocol: unixDomain, unplaced: true}
		}
		if s.protocol != 0 {
			sockets = append(sockets, s)
		}
	}
	return sockets, nil
}

func isUnixStream(pid, fd int) bool {
	var name [32]byte
	n, err := unix.Getxattr(entry(pid, "fd/"+strconv.Itoa(fd)), "system.sockprotoname", name[:])
	return err == nil && bytes.HasPrefix(name[:n], []byte("UNIX")) // older kernels do not add -STREAM
}

// lookUp tries our network namespace and then the process's, because a socket
// stays in the one where it was made. It gives the zero socket if both lack it.
func (in *Inspector) lookUp(pid int, inode uint64) (socket, error) {
	home := in.homeNetwork()
	if s, known := home.sockets[inode]; known || home.err != nil {
		return s, home.err
	}
	return in.networkOf(pid).sockets[inode], nil
}

// place looks for unplaced sockets in the namespaces of all the processes, as a
// browser holds sockets that its sandboxed children made.
func (in *Inspector) place(sockets Sockets, pids []int) Sockets {
	for _, pid := range pids {
		if !slices.ContainsFunc(sockets, func(s socket) bool { return s.unplaced }) {
			break
		}
		table := in.networkOf(pid).sockets
		for i, s := range sockets {
			if found, known := table[s.id]; s.unplaced && known {
				sockets[i] = found
			}
		}
	}
	return sockets
}

// PortOwners lists the users who listen on a port, and says that it can tell.
func (in *Inspector) PortOwners(port int) (users []int, known bool, _ error) {
	home := in.homeNetwork()
	return home.owners[port], true, home.err
}

func (in *Inspector) homeNetwork() *network {
	if in.networks == nil {
		in.home, _ = os.Readlink("/proc/self/ns/net") // a kernel may have no namespaces
		in.networks = map[string]*network{in.home: readNetwork(os.Getpid(), false)}
	}
	return in.networks[in.home]
}

func (in *Inspector) networkOf(pid int) *network {
	name, err := os.Readlink(entry(pid, "ns/net"))
	if err != nil {
		name = strconv.Itoa(pid) // a sandbox hides the name, but not the tables
	}
	// A table may have failed because the process that it was read through exited.
	if known := in.networks[name]; known == nil || known.err != nil {
		in.networks[name] = readNetwork(pid, true)
	}
	return in.networks[name]
}

func readNetwork(pid int, foreign bool) *network {
	n := &network{sockets: map[uint64]socket{}, owners: map[int][]int{}}
	// /proc/PID/net is there even where /proc is mounted with subset=pid.
	fs, err := procfs.NewFS(entry(pid, ""))
	if err == nil {
		err = n.readInternet(fs, foreign)
	}
	if err == nil && !foreign {
		n.noPeers = dumpUnixSockets(func(s socket) { n.sockets[s.id] = s })
	}
	if err == nil && (foreign || n.noPeers != nil) {
		err = n.readUnixWithoutPeers(fs)
	}
	if err != nil {
		n.err = fmt.Errorf("cannot read this system's socket tables: %w", err)
	}
	return n
}

func (n *network) readInternet(fs procfs.FS, foreign bool) error {
	tcp4, err := fs.NetTCP() //nolint:staticcheck // what replaces it is a netlink library
	if err != nil {
		return err
	}
	// These are missing from a kernel without IPv6.
	tcp6, errTCP6 := fs.NetTCP6() //nolint:staticcheck // as above
	udp4, errUDP4 := fs.NetUDP()
	udp6, errUDP6 := fs.NetUDP6()
	for _, err := range []error{errTCP6, errUDP4, errUDP6} {
		if err != nil && !errors.Is(err, os.ErrNotExist) {
			return err
		}
	}
	streams := procfs.NetIPSocket(append(tcp4, tcp6...))
	held, waiting := map[[2]netip.AddrPort]bool{}, map[uint16]int{}
	for _, line := range streams {
		local, remote := addrPort(line.LocalAddr, line.LocalPort), addrPort(line.RemAddr, line.RemPort)
		// A connection has no inode before it is accepted, nor after it is closed.
		if line.Inode != 0 {
			held[[2]netip.AddrPort{local, remote}] = true
		} else if line.St == unix.BPF_TCP_ESTABLISHED {
			waiting[local.Port()]++
		}
	}
	for i, line := range slices.Concat(streams, procfs.NetIPSocket(udp4), procfs.NetIPSocket(udp6)) {
		s := socket{
			id: line.Inode, protocol: udp, foreign: foreign, listening: line.RemPort == 0,
			local: addrPort(line.LocalAddr, line.LocalPort), remote: addrPort(line.RemAddr, line.RemPort),
		}
		if i < len(streams) {
			s.protocol, s.listening = tcp, line.St == unix.BPF_TCP_LISTEN
			// TCP does not say whether a peer that has stopped sending still reads.
			// One on this machine is in the table for as long as it does.
			stoppedSending, peerHeld := line.St == unix.BPF_TCP_CLOSE_WAIT, held[[2]netip.AddrPort{s.remote, s.local}]
			s.peerGone = stoppedSending && s.remote.Addr().IsLoopback() && !peerHeld
			s.connected = line.St == unix.BPF_TCP_ESTABLISHED || stoppedSending && peerHeld
			if s.listening {
				s.waiting = waiting[s.local.Port()]
				delete(waiting, s.local.Port()) // IPv4 and IPv6 may each have a listener
			}
		}
		if port := int(line.LocalPort); s.listening && !slices.Contains(n.owners[port], int(line.UID)) {
			n.owners[port] = append(n.owners[port], int(line.UID))
		}
		n.sockets[s.id] = s
	}
	return nil
}

func addrPort(ip []byte, port uint64) netip.AddrPort {
	addr, _ := netip.AddrFromSlice(ip)
	return netip.AddrPortFrom(addr.Unmap(), uint16(port))
}

// readUnixWithoutPeers serves where sock_diag cannot reach. This table has no peers,
// so every connection counts as a live one from outside.
func (n *network) readUnixWithoutPeers(fs procfs.FS) error {
	table, err := fs.NetUNIX()
	if err != nil {
		return err
	}
	for _, row := range table.Rows {
		n.sockets[row.Inode] = socket{
			id: row.Inode, protocol: unixDomain, path: row.Path,
			listening: row.Flags.String() == "listen", connected: row.State.String() == "connected",
		}
	}
	return nil
}
