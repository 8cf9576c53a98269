package peers

import (
	"bytes"
	"encoding/binary"
)

// This file decodes the answers of macOS's proc_info, whose structs are in xnu's
// bsd/sys/proc_info.h. It is built everywhere, so that it is tested everywhere.

// xnuRecord is one struct, already checked to have its full size. Every Mac
// that Go runs on is little-endian.
type xnuRecord []byte

// The sizes of the structs.
const (
	xnuVnodeSize  = 176 // vnode_fdinfo
	xnuPipeSize   = 184 // pipe_fdinfo
	xnuSocketSize = 792 // socket_fdinfo
)

func (r xnuRecord) u16(at int) uint16 { return binary.LittleEndian.Uint16(r[at:]) }
func (r xnuRecord) u32(at int) uint32 { return binary.LittleEndian.Uint32(r[at:]) }
func (r xnuRecord) u64(at int) uint64 { return binary.LittleEndian.Uint64(r[at:]) }

func (r xnuRecord) text(at, size int) string {
	text, _, _ := bytes.Cut(r[at:at+size], []byte{0})
	return string(text)
}

// descriptor reads the proc_fileinfo that each record of a descriptor begins with.
func (r xnuRecord) descriptor(fd int, near, far Stream) Descriptor {
	const statusAt, closeOnExec = 4, 0x2
	d := Descriptor{FD: fd, Near: End{Stream: near}, Inherited: fd <= stderr || r.u32(statusAt)&closeOnExec == 0}
	if far.ID != 0 {
		d.Far.Stream = far
	}
	return d
}

// pipe reads a pipe_fdinfo.
func (r xnuRecord) pipe(fd int) Descriptor {
	const handleAt, peerAt = 160, 168
	d := r.descriptor(fd, Stream{Pipe, r.u64(handleAt)}, Stream{Pipe, r.u64(peerAt)})
	d.PeerGone = d.Inherited && r.u64(peerAt) == 0
	return d
}

// socketDescriptor reads a socket_fdinfo.
func (r xnuRecord) socketDescriptor(fd int) Descriptor {
	s := r.socket()
	d := r.descriptor(fd, Stream{Socket, s.ID}, Stream{Socket, s.Peer})
	d.notePeer(s)
	return d
}

// socket reads a socket_fdinfo. The protocol stays 0 for any other kind.
func (r xnuRecord) socket() SocketInfo {
	const (
		handleAt, protocolAt, optionsAt, stateAt, queueAt, kindAt = 160, 180, 188, 192, 194, 256
		remotePortAt, localPortAt, remoteAt, localAt, tcpStateAt  = 264, 268, 296, 312, 344
		peerAt, pathAt, peerPathAt, pathSize                      = 264, 282, 537, 253

		kindInternet, kindTCP, kindUnix = 1, 2, 3
		protocolUDP                     = 17
		tcpListen, tcpEstablished       = 1, 4
		acceptsConnections              = 0x2
		disconnected                    = 0x2000
	)
	s := SocketInfo{ID: r.u64(handleAt), PeerGone: r.u16(stateAt)&disconnected != 0}
	switch kind := r.u32(kindAt); {
	case kind == kindTCP:
		s.Protocol, s.Local, s.Remote = TCP, r.address(localAt, localPortAt), r.address(remoteAt, remotePortAt)
		s.Listening, s.Connected = r.u32(tcpStateAt) == tcpListen, r.u32(tcpStateAt) == tcpEstablished
	case kind == kindInternet && r.u32(protocolAt) == protocolUDP:
		s.Protocol, s.Local, s.Remote = UDP, r.address(localAt, localPortAt), r.address(remoteAt, remotePortAt)
		s.Listening = s.Local.Port != 0 && s.Remote.Port == 0
	case kind == kindUnix:
		s.Protocol, s.Peer = Unix, r.u64(peerAt)
		s.Path, s.peerPath = r.text(pathAt, pathSize), r.text(peerPathAt, pathSize)
		s.Listening, s.Connected = r.u16(optionsAt)&acceptsConnections != 0, s.Peer != 0
		s.Listening = s.Listening && !s.Connected && !s.PeerGone // an accepted socket inherits options
	}
	if s.Listening {
		s.Waiting = make([]uint64, r.u16(queueAt))
	}
	return s
}

// address reads one end of an in_sockinfo. Its ports are in network order.
func (r xnuRecord) address(hostAt, portAt int) Address {
	const versionAt, version4 = 288, 0x1
	address := Address{Host: [16]byte(r[hostAt:]), Port: binary.BigEndian.Uint16(r[portAt:])}
	if r[versionAt]&version4 != 0 {
		address.Host[10], address.Host[11] = 0xff, 0xff
	}
	return address
}
