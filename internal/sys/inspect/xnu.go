package inspect

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"net/netip"
	"time"
)

// This file decodes the answers of macOS's proc_info, whose structs are in xnu's
// bsd/sys/proc_info.h. It is built everywhere, so that it is tested everywhere.

// xnuRecord is one struct, already checked to have its full size. Every Mac
// that Go runs on is little-endian.
type xnuRecord []byte

// The sizes of the structs.
const (
	xnuDescriptorSize  = 8    // proc_fdinfo
	xnuUniqueIDsSize   = 56   // proc_uniqidentifierinfo
	xnuTaskSize        = 96   // proc_taskinfo
	xnuVnodeSize       = 176  // vnode_fdinfo
	xnuPipeSize        = 184  // pipe_fdinfo
	xnuSocketSize      = 792  // socket_fdinfo
	xnuDirectoriesSize = 2352 // proc_vnodepathinfo
)

// The types of descriptor.
const (
	xnuVnode  = 1
	xnuSocket = 2
	xnuPipe   = 6
)

func newXNURecord(answer []byte, size int) (xnuRecord, error) {
	if len(answer) != size {
		return nil, fmt.Errorf("proc_info returned %d bytes, not %d; this version of macOS is not supported", len(answer), size)
	}
	return answer, nil
}

func (r xnuRecord) u16(at int) uint16 { return binary.LittleEndian.Uint16(r[at:]) }
func (r xnuRecord) u32(at int) uint32 { return binary.LittleEndian.Uint32(r[at:]) }
func (r xnuRecord) u64(at int) uint64 { return binary.LittleEndian.Uint64(r[at:]) }

func (r xnuRecord) text(at, size int) string {
	text, _, _ := bytes.Cut(r[at:at+size], []byte{0})
	return string(text)
}

// descriptors reads a list of proc_fdinfo, and gives each descriptor's type.
func (r xnuRecord) descriptors() map[int]int {
	types := map[int]int{}
	for at := 0; at+xnuDescriptorSize <= len(r); at += xnuDescriptorSize {
		types[int(r.u32(at))] = int(r.u32(at + 4))
	}
	return types
}

// usage reads a proc_taskinfo, whose times are in ticks of the hardware's timer.
func (r xnuRecord) usage(ticksPerSecond uint64) Usage {
	const residentAt, userAt, systemAt = 8, 16, 24
	usage := Usage{Memory: r.u64(residentAt)}
	if ticksPerSecond != 0 {
		seconds := float64(r.u64(userAt)+r.u64(systemAt)) / float64(ticksPerSecond)
		usage.CPU = time.Duration(math.Round(seconds*1000)) * time.Millisecond
	}
	return usage
}

// directory reads a proc_vnodepathinfo.
func (r xnuRecord) directory() string {
	const pathAt, pathSize = 152, 1024
	return r.text(pathAt, pathSize)
}

// uniqueIDs reads a proc_uniqidentifierinfo. Adoption does not change parent.
func (r xnuRecord) uniqueIDs() (own, parent uint64) { return r.u64(16), r.u64(24) }

// pipe reads a pipe_fdinfo.
func (r xnuRecord) pipe() (_ Stream, peerGone bool) {
	const handleAt, peerAt = 160, 168
	return Stream{Pipe, r.u64(handleAt)}, r.u64(peerAt) == 0
}

// socket reads a socket_fdinfo. The protocol stays 0 for any other kind.
func (r xnuRecord) socket() socket {
	const (
		handleAt, protocolAt, optionsAt, stateAt, queueAt, kindAt = 160, 180, 188, 192, 194, 256
		remotePortAt, localPortAt, remoteAt, localAt, tcpStateAt  = 264, 268, 296, 312, 344
		peerAt, pathAt, pathSize                                  = 264, 282, 253

		kindInternet, kindTCP, kindUnix = 1, 2, 3
		protocolUDP                     = 17
		tcpListen, tcpEstablished       = 1, 4
		acceptsConnections              = 0x2
		disconnected                    = 0x2000
	)
	s := socket{id: r.u64(handleAt), peerGone: r.u16(stateAt)&disconnected != 0}
	switch kind := r.u32(kindAt); {
	case kind == kindTCP:
		s.protocol, s.local, s.remote = tcp, r.address(localAt, localPortAt), r.address(remoteAt, remotePortAt)
		s.listening, s.connected = r.u32(tcpStateAt) == tcpListen, r.u32(tcpStateAt) == tcpEstablished
	case kind == kindInternet && r.u32(protocolAt) == protocolUDP:
		s.protocol, s.local, s.remote = udp, r.address(localAt, localPortAt), r.address(remoteAt, remotePortAt)
		s.listening = s.local.Port() != 0 && s.remote.Port() == 0
	case kind == kindUnix:
		s.protocol, s.peer, s.path = unixDomain, r.u64(peerAt), r.text(pathAt, pathSize)
		s.listening, s.connected = r.u16(optionsAt)&acceptsConnections != 0, s.peer != 0
		s.listening = s.listening && !s.connected && !s.peerGone // an accepted socket inherits options
	}
	if s.listening {
		s.waiting = int(r.u16(queueAt))
	}
	return s
}

// address reads one end of an in_sockinfo. Its ports are in network order.
func (r xnuRecord) address(addressAt, portAt int) netip.AddrPort {
	const versionAt, version4 = 288, 0x1
	raw := r[addressAt : addressAt+16]
	if r[versionAt]&version4 != 0 {
		raw = raw[12:]
	}
	addr, _ := netip.AddrFromSlice(raw)
	return netip.AddrPortFrom(addr.Unmap(), binary.BigEndian.Uint16(r[portAt:]))
}
