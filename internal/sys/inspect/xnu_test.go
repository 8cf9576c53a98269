package inspect

import (
	"encoding/binary"
	"maps"
	"slices"
	"testing"
	"time"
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
	PeerAddress            [255]byte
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
	r, err := newXNURecord(data, size)
	if err != nil {
		t.Fatalf("%T: %v", value, err)
	}
	return r
}

func internetSocket(t *testing.T, handle uint64, kind uint32, state int32, local, remote uint16, queue uint16) socket {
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

func unixSocket(t *testing.T, handle, peer uint64, options, state uint16, path string) socket {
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
		if ports, clients := c.sockets.Ports(), c.sockets.Clients(); !slices.Equal(ports, c.ports) || clients != c.clients {
			t.Errorf("%s: ports %v and %d clients, want %v and %d", name, ports, clients, c.ports, c.clients)
		}
	}
	if got := accepted.remote.String(); got != "127.0.0.1:50000" {
		t.Errorf("the client is at %s", got)
	}
	six := record(t, xnuSocketSize, cSocket[cInternet]{Kind: tcpKind, Union: cInternet{Version: 2, Local: [16]byte{15: 1}, LocalPort: [4]byte{0, 80}}})
	if got := six.socket().local.String(); got != "[::1]:80" {
		t.Errorf("the IPv6 address is %s", got)
	}
}

func TestXNUPeerIsGoneOnlyWhenFullyClosed(t *testing.T) {
	for state, want := range map[uint16]bool{0x2: false, 0x22: false, 0x2030: true} {
		if got := unixSocket(t, 1, 0, 0, state, "").peerGone; got != want {
			t.Errorf("a socket in state %#x: gone is %t", state, got)
		}
	}
	type cPipe struct {
		File             cFileInfo
		Stat             cStat
		Handle, Peer     uint64
		Status, Reserved int32
	}
	for peer, want := range map[uint64]bool{0: true, 1 << 40: false} {
		stream, gone := record(t, xnuPipeSize, cPipe{Handle: 7, Peer: peer, Status: -1}).pipe()
		if stream != (Stream{Pipe, 7}) || gone != want {
			t.Errorf("a pipe with the peer %#x is %+v, and gone is %t", peer, stream, gone)
		}
	}
}

func TestXNUProcessRecords(t *testing.T) {
	task := record(t, xnuTaskSize, struct {
		Virtual, Resident, User, System, ThreadsUser, ThreadsSystem uint64
		Counters                                                    [12]int32
	}{Virtual: 1 << 38, Resident: 5 << 20, User: 48_000_000, System: 12_000_000, ThreadsUser: 1})
	const intel, appleSilicon = 1_000_000_000, 24_000_000
	for ticksPerSecond, want := range map[uint64]time.Duration{intel: 60 * time.Millisecond, appleSilicon: 2500 * time.Millisecond, 0: 0} {
		if got := task.usage(ticksPerSecond); got != (Usage{5 << 20, want}) {
			t.Errorf("at %d Hz the usage is %+v, want %v", ticksPerSecond, got, want)
		}
	}

	var directories [2]struct {
		Vnode cVnode
		Path  [1024]byte
	}
	copy(directories[0].Path[:], "/Users/me/site\x00stale")
	copy(directories[1].Path[:], "/root")
	if got := record(t, xnuDirectoriesSize, directories).directory(); got != "/Users/me/site" {
		t.Errorf("the directory is %q", got)
	}

	ids := record(t, xnuUniqueIDsSize, struct {
		UUID        [16]byte
		Own, Parent uint64
		Rest        [3]uint64
	}{Own: 900, Parent: 1})
	if own, parent := ids.uniqueIDs(); own != 900 || parent != 1 {
		t.Errorf("the IDs are %d and %d", own, parent)
	}

	list := record(t, 3*xnuDescriptorSize, [3][2]int32{{0, 6}, {1, 2}, {700, 1}})
	if got := list.descriptors(); !maps.Equal(got, map[int]int{0: xnuPipe, 1: xnuSocket, 700: xnuVnode}) {
		t.Errorf("the descriptors are %v", got)
	}

	record(t, xnuVnodeSize, struct {
		File  cFileInfo
		Vnode cVnode
	}{})
	if _, err := newXNURecord(make([]byte, xnuPipeSize-8), xnuPipeSize); err == nil {
		t.Error("a short answer was accepted")
	}
}
