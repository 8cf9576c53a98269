//go:build !model

package inspect

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"slices"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/sys/peers"
)

func newPeers() *peers.Inspector {
	return &peers.Inspector{Internet: func(pid int) ([]peers.SocketInfo, error) {
		sockets, _, err := readInternet(pid)
		return sockets, err
	}}
}

// PortOwners lists the users who listen on a port, and says that it can tell.
func PortOwners(port int) (users []int, known bool, _ error) {
	_, owners, err := readInternet(os.Getpid())
	return owners[port], true, err
}

// readTables reads the TCP and UDP tables of a process's network namespace.
func readTables(pid int) (streams, datagrams procfs.NetIPSocket, _ error) {
	// /proc/PID/net is there even where /proc is mounted with subset=pid.
	fs, err := procfs.NewFS(entry(pid, ""))
	if err != nil {
		return nil, nil, err
	}
	tcp4, err := fs.NetTCP() //nolint:staticcheck // what replaces it is a netlink library
	// These are missing from a kernel without IPv6.
	tcp6, errTCP6 := fs.NetTCP6() //nolint:staticcheck // as above
	udp4, errUDP4 := fs.NetUDP()
	udp6, errUDP6 := fs.NetUDP6()
	for _, other := range []error{errTCP6, errUDP4, errUDP6} {
		if !errors.Is(other, os.ErrNotExist) {
			err = errors.Join(err, other)
		}
	}
	return procfs.NetIPSocket(append(tcp4, tcp6...)), procfs.NetIPSocket(append(udp4, udp6...)), err
}

// readInternet also lists the users who listen on each port.
func readInternet(pid int) (sockets []peers.SocketInfo, owners map[int][]int, _ error) {
	streams, datagrams, err := readTables(pid)
	if err != nil {
		return nil, nil, fmt.Errorf("cannot read this system's socket tables: %w", err)
	}
	held, waiting := map[[2]peers.Address]bool{}, map[uint16]int{}
	for _, line := range streams {
		local, remote := address(line.LocalAddr, line.LocalPort), address(line.RemAddr, line.RemPort)
		// A connection has no inode before it is accepted, nor after it is closed.
		if line.Inode != 0 {
			held[[2]peers.Address{local, remote}] = true
		} else if line.St == unix.BPF_TCP_ESTABLISHED {
			waiting[local.Port]++
		}
	}
	owners = map[int][]int{}
	for i, line := range slices.Concat(streams, datagrams) {
		s := peers.SocketInfo{
			ID: line.Inode, Protocol: peers.UDP, Listening: line.RemPort == 0,
			Local: address(line.LocalAddr, line.LocalPort), Remote: address(line.RemAddr, line.RemPort),
		}
		if i < len(streams) {
			s.Protocol, s.Listening = peers.TCP, line.St == unix.BPF_TCP_LISTEN
			// TCP does not say whether a peer that has stopped sending still reads.
			// One on this machine is in the table for as long as it does.
			stoppedSending, peerHeld := line.St == unix.BPF_TCP_CLOSE_WAIT, held[[2]peers.Address{s.Remote, s.Local}]
			s.PeerGone = stoppedSending && netip.AddrFrom16(s.Remote.Host).Unmap().IsLoopback() && !peerHeld
			s.Connected = line.St == unix.BPF_TCP_ESTABLISHED || stoppedSending && peerHeld
			if s.Listening {
				s.Waiting = make([]uint64, waiting[s.Local.Port])
				delete(waiting, s.Local.Port) // IPv4 and IPv6 may each have a listener
			}
		}
		if port := int(line.LocalPort); s.Listening && !slices.Contains(owners[port], int(line.UID)) {
			owners[port] = append(owners[port], int(line.UID))
		}
		if s.ID != 0 {
			sockets = append(sockets, s)
		}
	}
	return sockets, owners, nil
}

func address(ip []byte, port uint64) peers.Address {
	host, _ := netip.AddrFromSlice(ip)
	return peers.Address{Host: host.As16(), Port: uint16(port)}
}
