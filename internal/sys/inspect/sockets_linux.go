//go:build !model

package inspect

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"sync"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/sys/peers"
	"github.com/diewith/diewith/internal/sys/proc"
)

func (in *Inspector) newPeers() *peers.Inspector {
	in.visits = map[int][]Visit{}
	return &peers.Inspector{Internet: func(pid int) ([]peers.SocketInfo, error) {
		streams, datagrams, err := readTables(pid)
		in.noteVisits(streams)
		return describeSockets(streams, datagrams), err
	}}
}

// noteVisits finds the closed connections. The end that closed first stays in the
// table, and that may be the client's, if the client is on this machine.
func (in *Inspector) noteVisits(streams procfs.NetIPSocket) {
	for _, line := range streams {
		if line.St != unix.BPF_TCP_TIME_WAIT {
			continue
		}
		local, remote := address(line.LocalAddr, line.LocalPort), address(line.RemAddr, line.RemPort)
		in.visits[int(local.Port)] = append(in.visits[int(local.Port)], Visit{Client: remote, Server: local})
		if remote.Host == local.Host {
			in.visits[int(remote.Port)] = append(in.visits[int(remote.Port)], Visit{Client: local, Server: remote})
		}
	}
}

// PortOwners lists the users who listen on a port, and says that it can tell.
func (in *Inspector) PortOwners(port int) (users []int, known bool, _ error) {
	listeners, err := in.Peers().Listeners(port)
	for _, listener := range listeners {
		users = append(users, listener.User)
	}
	return slices.Compact(slices.Sorted(slices.Values(users))), true, err
}

// Holding returns those of the processes that listen on a port.
func (in *Inspector) Holding(port int, among []proc.Info) (holders []int, _ error) {
	listeners, err := in.Peers().Listeners(port)
	if err != nil || len(listeners) == 0 {
		return nil, err
	}
	listens := func(id uint64) bool {
		return slices.ContainsFunc(listeners, func(s peers.SocketInfo) bool { return s.ID == id })
	}
	holds := make([]bool, len(among))
	proc.InParallel(len(among), func(i int) {
		holds[i], _ = peers.HoldsSocket(among[i].PID, listens) // a hidden holder is reported as such
	})
	for i, process := range among {
		if holds[i] {
			holders = append(holders, process.PID)
		}
	}
	return holders, nil
}

// readTables reads the TCP and UDP tables of a process's network namespace.
func readTables(pid int) (streams, datagrams procfs.NetIPSocket, _ error) {
	// /proc/PID/net is there even where /proc is mounted with subset=pid.
	fs, err := procfs.NewFS(proc.Path(pid, ""))
	if err != nil {
		return nil, nil, fmt.Errorf("cannot read this system's socket tables: %w", err)
	}
	// For each TCP table the kernel goes through all of its buckets, which takes a millisecond or two.
	var (
		tcp4    procfs.NetTCP
		reading sync.WaitGroup
	)
	reading.Go(func() { tcp4, err = fs.NetTCP() }) //nolint:staticcheck // what replaces it is a netlink library
	// These are missing from a kernel without IPv6.
	tcp6, errTCP6 := fs.NetTCP6() //nolint:staticcheck // as above
	udp4, errUDP4 := fs.NetUDP()
	udp6, errUDP6 := fs.NetUDP6()
	reading.Wait()
	for _, other := range []error{errTCP6, errUDP4, errUDP6} {
		if !errors.Is(other, os.ErrNotExist) {
			err = errors.Join(err, other)
		}
	}
	if err != nil {
		return nil, nil, fmt.Errorf("cannot read this system's socket tables: %w", err)
	}
	return procfs.NetIPSocket(append(tcp4, tcp6...)), procfs.NetIPSocket(append(udp4, udp6...)), nil
}

func describeSockets(streams, datagrams procfs.NetIPSocket) (sockets []peers.SocketInfo) {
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
	for i, line := range slices.Concat(streams, datagrams) {
		s := peers.SocketInfo{
			ID: line.Inode, Protocol: peers.UDP, Listening: line.RemPort == 0, User: int(line.UID),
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
		if s.ID != 0 {
			sockets = append(sockets, s)
		}
	}
	return sockets
}

func address(ip []byte, port uint64) peers.Address {
	host, _ := netip.AddrFromSlice(ip)
	return peers.Address{Host: host.As16(), Port: uint16(port)}
}
