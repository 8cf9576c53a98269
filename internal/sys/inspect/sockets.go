package inspect

import (
	"net/netip"
	"slices"
)

type protocol int

const (
	tcp protocol = iota + 1
	udp
	unixDomain
)

// socket is what Linux and macOS both say of one.
type socket struct {
	id       uint64
	protocol protocol
	// listening is also set for a UDP socket that is bound and has no peer.
	listening bool
	connected bool
	// peerGone is not set for a peer that has only stopped sending.
	peerGone bool
	// waiting counts a listener's connections that it has yet to accept.
	waiting int
	// foreign says that it is in another network namespace than ours.
	foreign bool
	// unplaced says that no table shows this Unix socket. That is how a connection
	// from a sandbox looks, as it stays in the client's network namespace.
	unplaced bool

	local, remote netip.AddrPort
	// path is a Unix socket's address. An accepted socket has its listener's.
	path string
	// peer is the id of a Unix socket's other end, or 0 if that is unknown.
	peer uint64
}

// Sockets is the sockets of some processes. One that they share may repeat.
type Sockets []socket

// Ports lists the TCP and UDP ports that they listen on, in order. It is never
// nil.
func (all Sockets) Ports() []int {
	ports := []int{}
	for _, s := range all {
		if s.listening && s.protocol != unixDomain && !s.foreign {
			ports = append(ports, int(s.local.Port()))
		}
	}
	slices.Sort(ports)
	return slices.Compact(ports)
}

// Clients counts the connections that others have made to their listeners.
func (all Sockets) Clients() (clients int) {
	type address struct {
		port uint16
		path string
	}
	type route struct{ from, to netip.AddrPort }
	own, listeners, routes := map[uint64]socket{}, map[address]bool{}, map[route]bool{}
	listensOnPath := false
	for _, s := range all {
		if s.protocol == udp {
			continue
		}
		own[s.id], routes[route{s.local, s.remote}] = s, true
		if s.listening {
			listeners[address{s.local.Port(), s.path}] = true
			listensOnPath = listensOnPath || s.protocol == unixDomain
		}
	}
	for _, s := range own {
		_, internal := own[s.peer]
		if s.protocol == tcp {
			internal = routes[route{s.remote, s.local}]
		}
		clients += s.waiting
		if s.connected && !internal && listeners[address{s.local.Port(), s.path}] || s.unplaced && listensOnPath {
			clients++
		}
	}
	return clients
}
