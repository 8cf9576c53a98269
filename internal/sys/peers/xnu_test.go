package peers

import (
	"encoding/binary"
	"net/netip"
	"slices"
	"testing"
)

// These spell out xnu's structs field by field, so that the decoders' offsets
// are checked against something other than themselves.

type cFileInfo struct {
	OpenFlags, Status uint32
	Offset            int64
	Type, GuardFlags  uint32
}

type cStat struct {
	Device                         uint32
	Mode, Links                    uint16
	Inode                          uint64
	User, Group                    uint32
	Times                          [8]int64
	Size, Blocks                   int64
	BlockSize, Flags, Gen, Special uint32
	Spare                          [2]int64
}

type cBuffer struct {
	Count, High, Used, Max, Low uint32
	Flags, Timeout              int16
}

type cSocket[Protocol any] struct {
	File                                  cFileInfo
	Stat                                  cStat
	Handle, ControlBlock                  uint64
	Type, Protocol, Family                int32
	Options, Linger, State                uint16
	Queue, Incomplete, Limit, Timeout, No uint16
	UrgentMark                            uint32
	Receive, Send                         cBuffer
	Kind, Reserved                        uint32
	Union                                 Protocol
}

type cInternet struct {
	RemotePort, LocalPort [4]byte
	Generation            uint64
	Flags, Flow           uint32
	Version, TTL          uint8
	_                     [2]byte
	Reserved              uint32
	Remote, Local         [16]byte
	V4                    [4]byte
	V6                    [12]byte
	TCPState              int32
	// The union is as large as its Unix member.
	_ [444]byte
}

type cUnix struct {
	Peer, PeerControlBlock uint64
	Length, Family         uint8
	Path                   [253]byte
	PeerLength, PeerFamily uint8
	PeerPath               [253]byte
	_                      [2]byte
}

type cVnode struct {
	Stat      cStat
	Type, Pad int32
	FS        [2]int32
}

func record(t *testing.T, size int, value any) xnuRecord {
	t.Helper()
	data, err := binary.Append(nil, binary.LittleEndian, value)
	if err != nil {
		t.Fatal(err)
	}
	if len(data) != size {
		t.Fatalf("%T has %d bytes, not %d", value, len(data), size)
	}
	return data
}

func internetSocket(t *testing.T, handle uint64, kind uint32, state int32, local, remote uint16, queue uint16) SocketInfo {
	t.Helper()
	loopback := [16]byte{12: 127, 15: 1}
	return record(t, xnuSocketSize, cSocket[cInternet]{
		Handle: handle, Kind: kind, Protocol: map[uint32]int32{1: 17, 2: 6}[kind], Queue: queue,
		Union: cInternet{
			LocalPort: [4]byte{byte(local >> 8), byte(local)}, RemotePort: [4]byte{byte(remote >> 8), byte(remote)},
			Version: 1, Local: loopback, Remote: loopback, TCPState: state,
		},
	}).socket()
}

func unixSocket(t *testing.T, handle, peer uint64, options, state uint16, path string) SocketInfo {
	t.Helper()
	s := cSocket[cUnix]{Handle: handle, Kind: 3, Options: options, State: state, Union: cUnix{Peer: peer, Length: 106, Family: 1}}
	copy(s.Union.Path[:], path)
	return record(t, xnuSocketSize, s).socket()
}

func TestXNUPortsAndClients(t *testing.T) {
	const udpKind, tcpKind, listen, established, closeWait = 1, 2, 1, 4, 5
	listener := internetSocket(t, 1, tcpKind, listen, 3000, 0, 0)
	accepted := internetSocket(t, 2, tcpKind, established, 3000, 50000, 0)
	onPath := unixSocket(t, 3, 0, 0x2, 0, "/tmp/s")
	for name, c := range map[string]struct {
		sockets Sockets
		ports   []int
		clients int
	}{
		"a listener, held twice": {Sockets{listener, listener}, []int{3000}, 0},
		"a client, held twice":   {Sockets{listener, accepted, accepted}, []int{3000}, 1},
		"its own client":         {Sockets{listener, accepted, internetSocket(t, 4, tcpKind, established, 50000, 3000, 0)}, []int{3000}, 0},
		"a client that has left": {Sockets{listener, internetSocket(t, 4, tcpKind, closeWait, 3000, 50000, 0)}, []int{3000}, 0},
		"clients that wait":      {Sockets{internetSocket(t, 1, tcpKind, listen, 443, 0, 2)}, []int{443}, 2},
		"an outgoing connection": {Sockets{listener, internetSocket(t, 4, tcpKind, established, 50001, 443, 0)}, []int{3000}, 0},
		"bound UDP":              {Sockets{listener, internetSocket(t, 4, udpKind, 0, 53, 0, 0)}, []int{53, 3000}, 0},
		"other UDP":              {Sockets{internetSocket(t, 4, udpKind, 0, 50002, 53, 0), internetSocket(t, 5, udpKind, 0, 0, 0, 0)}, nil, 0},
		"a Unix client":          {Sockets{onPath, unixSocket(t, 4, 9, 0x2, 0x2, "/tmp/s")}, nil, 1},
		"its own Unix client":    {Sockets{onPath, unixSocket(t, 4, 5, 0, 0x2, "/tmp/s"), unixSocket(t, 5, 4, 0, 0x2, "")}, nil, 0},
		"a socket pair":          {Sockets{onPath, unixSocket(t, 4, 9, 0, 0x2, "")}, nil, 0},
	} {
		use, _ := c.sockets.Uses()
		if ports, clients := c.sockets.Ports(), use.Clients; !slices.Equal(ports, c.ports) || clients != c.clients {
			t.Errorf("%s: ports %v and %d clients, want %v and %d", name, ports, clients, c.ports, c.clients)
		}
	}
	if got := written(accepted.Remote); got != "127.0.0.1:50000" {
		t.Errorf("the client is at %s", got)
	}
	six := record(t, xnuSocketSize, cSocket[cInternet]{Kind: tcpKind, Union: cInternet{Version: 2, Local: [16]byte{15: 1}, LocalPort: [4]byte{0, 80}}})
	if got := written(six.socket().Local); got != "[::1]:80" {
		t.Errorf("the IPv6 address is %s", got)
	}
}

func TestXNUPeerIsGoneOnlyWhenFullyClosed(t *testing.T) {
	for state, want := range map[uint16]bool{0x2: false, 0x22: false, 0x2030: true} {
		if got := unixSocket(t, 1, 0, 0, state, "").PeerGone; got != want {
			t.Errorf("a socket in state %#x: gone is %t", state, got)
		}
	}
	for kind, want := range map[uint32]bool{2: false, 3: true} { // TCP, and Unix
		lost := record(t, xnuSocketSize, cSocket[cUnix]{Handle: 1, Kind: kind, State: 0x2030})
		if !lost.socketDescriptor(1).PeerGone || lost.socketDescriptor(3).PeerGone != want {
			t.Errorf("past stderr, a lost socket of kind %d is %+v", kind, lost.socketDescriptor(3))
		}
	}
	type cPipe struct {
		File             cFileInfo
		Stat             cStat
		Handle, Peer     uint64
		Status, Reserved int32
	}
	for peer, want := range map[uint64]bool{0: true, 1 << 40: false} {
		d := record(t, xnuPipeSize, cPipe{Handle: 7, Peer: peer, Status: -1}).pipe(3)
		if d.Near.Stream != (Stream{Pipe, 7}) || d.Far.ID != peer || d.PeerGone != want {
			t.Errorf("a pipe with the peer %#x is %+v", peer, d)
		}
	}
	if d := record(t, xnuPipeSize, cPipe{File: cFileInfo{Status: 0x2}, Handle: 7}).pipe(3); d.Inherited || d.PeerGone {
		t.Errorf("a pipe that closes on exec is %+v", d)
	}
}

func TestXNUDescriptorRecords(t *testing.T) {
	record(t, xnuVnodeSize, struct {
		File  cFileInfo
		Vnode cVnode
	}{})
}

func written(a Address) string {
	return netip.AddrPortFrom(netip.AddrFrom16(a.Host).Unmap(), a.Port).String()
}

func TestXNUDisplayIsKnownByThePeersAddress(t *testing.T) {
	const xquartz = "/private/tmp/com.apple.launchd.x/org.xquartz:0"
	for address, want := range map[string]string{xquartz: xquartz, "/tmp/.s.PGSQL.5432": ""} {
		s := cSocket[cUnix]{Handle: 1, Kind: 3, State: 0x2, Union: cUnix{Peer: 2}}
		copy(s.Union.PeerPath[:], address)
		if use, _ := (Sockets{record(t, xnuSocketSize, s).socket()}).Uses(); use != (Use{Display: want}) {
			t.Errorf("a client of %s has the use %+v", address, use)
		}
	}
}
