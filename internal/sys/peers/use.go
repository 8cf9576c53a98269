package peers

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"
)

// Use is how someone outside a tree depends on it. The zero value is no use.
type Use struct {
	// Display is the address of an X11 or Wayland display that it is connected to, or
	// "the desktop" for a window on macOS. It is untrusted text.
	Display string
	// Clients counts the live connections to its listeners. Those that it has
	// made itself, as to a database, are not among them.
	Clients int
}

// String gives the reason in words, or "" if there is none.
func (u Use) String() string {
	var reasons []string
	if u.Display != "" {
		reasons = append(reasons, "it has a window on "+u.Display)
	}
	if u.Clients == 1 {
		reasons = append(reasons, "it is serving a client")
	} else if u.Clients > 1 {
		reasons = append(reasons, "it is serving "+strconv.Itoa(u.Clients)+" clients")
	}
	return strings.Join(reasons, ", and ")
}

// UnixSockets returns what --spare-in-use judges by. TCP is left out, or a
// browser's tab would keep a dev server alive.
//
// An error says that the system withholds some or all of the evidence. What
// could be seen is returned with it.
func UnixSockets(pids []int) (Sockets, error) {
	if err := Check(); err != nil || len(pids) == 0 {
		return nil, err
	}
	var in Inspector
	sockets, err := in.Sockets(pids...)
	return slices.DeleteFunc(sockets, func(s SocketInfo) bool { return s.Protocol != Unix }), cmp.Or(err, in.missingPeers())
}

// Uses is the one definition of "in use". Given the sockets of a whole tree, it says how the tree is
// in use, and how each member is. A client counts both for the member that serves it and for the
// member that listens, as a server may fork for each client.
func (all Sockets) Uses() (whole Use, byHolder map[int]Use) {
	inside := newInside(all)
	byHolder = map[int]Use{}
	clients, counted := map[service]int{}, map[uint64]bool{}
	for _, s := range all {
		if display := inside.displayOf(s); display != "" {
			whole.Display, byHolder[s.Holder] = display, Use{Display: display}
		}
		if !counted[s.ID] {
			counted[s.ID] = true
			count := inside.clientsOf(s)
			clients[serviceOf(s)] += count
			whole.Clients += count
		}
	}
	type share struct {
		holder  int
		service service
	}
	credited := map[share]bool{}
	for _, s := range all {
		key := share{s.Holder, serviceOf(s)}
		if count := clients[key.service]; count > 0 && !credited[key] && (s.Listening || inside.clientsOf(s) > 0) {
			use := byHolder[s.Holder]
			use.Clients += count
			byHolder[s.Holder], credited[key] = use, true
		}
	}
	return whole, byHolder
}

// service is the address that a listener shares with the sockets that it accepts.
type service struct {
	protocol Protocol
	port     uint16
	path     string
}

func serviceOf(s SocketInfo) service { return service{s.Protocol, s.Local.Port, s.Path} }

// inside tells a tree's own ends of connections from other people's.
type inside struct {
	sockets       map[uint64]bool
	routes        map[[2]Address]bool
	services      map[service]bool
	listensOnPath bool
}

func newInside(all Sockets) inside {
	in := inside{sockets: map[uint64]bool{}, routes: map[[2]Address]bool{}, services: map[service]bool{}}
	for _, s := range all {
		in.sockets[s.ID] = true
		if s.Protocol == TCP {
			in.routes[[2]Address{s.Local, s.Remote}] = true
		}
		if s.Listening && s.Protocol != UDP {
			in.services[serviceOf(s)] = true
			in.listensOnPath = in.listensOnPath || s.Protocol == Unix
		}
	}
	return in
}

func (in inside) leadsOut(s SocketInfo) bool {
	return s.Connected && !in.sockets[s.Peer] && !in.routes[[2]Address{s.Remote, s.Local}]
}

func (in inside) clientsOf(s SocketInfo) (clients int) {
	if in.leadsOut(s) && in.services[serviceOf(s)] || s.unplaced && in.listensOnPath {
		return 1
	}
	for _, client := range s.Waiting {
		if !in.sockets[client] {
			clients++
		}
	}
	return clients
}

func (in inside) displayOf(s SocketInfo) string {
	// ssh -X offers its displays on the loopback address, from number 10 up.
	const firstX11Port, firstForwarded, lastDisplay = 6000, 10, 63
	switch number := int(s.Remote.Port) - firstX11Port; {
	case s.window:
		return "the desktop"
	case !in.leadsOut(s):
	case isDisplay(s.peerPath):
		return strings.TrimPrefix(s.peerPath, "@")
	case s.Protocol == TCP && s.Remote.Host == s.Local.Host && number >= firstForwarded && number <= lastDisplay:
		return "localhost:" + strconv.Itoa(number)
	}
	return ""
}

// isDisplay knows the addresses of X11 servers, XQuartz and Wayland compositors.
func isDisplay(address string) bool {
	dir, name := path.Split(address)
	return strings.HasSuffix(dir, "/.X11-unix/") || strings.HasPrefix(name, "org.xquartz:") || strings.HasPrefix(name, "wayland-")
}
