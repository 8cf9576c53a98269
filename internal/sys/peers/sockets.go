package peers

import "slices"

// Protocol is a kind of socket. The zero value is any that is not listed.
type Protocol int

// The protocols.
const (
	TCP Protocol = iota + 1
	UDP
	Unix
)

// Address is one end of a TCP or UDP socket. An IPv4 host is in its IPv6 form.
type Address struct {
	Host [16]byte
	Port uint16
}

// SocketInfo is what Linux and macOS both say of a socket.
type SocketInfo struct {
	ID       uint64
	Protocol Protocol
	// Listening is also set for a UDP socket that is bound and has no peer.
	Listening bool
	Connected bool
	// PeerGone is not set for a peer that has only stopped sending.
	PeerGone bool
	// Waiting has an ID for each connection that a listener has yet to accept: the
	// client's, or 0 if that is unknown.
	Waiting       []uint64
	Local, Remote Address
	// Path is a Unix socket's address. An accepted socket has its listener's.
	Path string
	// Peer is the ID of a Unix socket's other end, or 0 if that is unknown.
	Peer uint64
	// Holder is the process that it was found in, and User is who made a TCP or UDP socket on Linux.
	Holder, User int

	peerPath string
	// window marks the entry that stands for a native window. See Windows.
	window bool
	// foreign says that it is in another network namespace than ours.
	foreign bool
	// unplaced says that no table shows this Unix socket. That is how a connection
	// from a sandbox looks, as it stays in the client's network namespace.
	unplaced bool
}

// Sockets is the sockets of some processes. One that they share may repeat.
type Sockets []SocketInfo

// Ports lists the TCP and UDP ports that they listen on, in order. It is never
// nil.
func (all Sockets) Ports() []int {
	ports := []int{}
	for _, s := range all {
		if s.Listening && s.Protocol != Unix && !s.foreign {
			ports = append(ports, int(s.Local.Port))
		}
	}
	slices.Sort(ports)
	return slices.Compact(ports)
}

// notePeer records what has become of the far end of the descriptor's socket. Many a
// server is slow to close a TCP connection, which says nothing of its launcher.
func (d *Descriptor) notePeer(s SocketInfo) {
	d.PeerGone = s.PeerGone && d.Inherited && (d.FD <= stderr || s.Protocol == Unix)
	d.BrokenPair = s.PeerGone && s.Protocol == Unix && s.Path == ""
}
