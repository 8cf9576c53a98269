//go:build !model

package peers

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// These are from linux/unix_diag.h. /proc does not show a Unix socket's peer,
// so this asks sock_diag(7).
const (
	showName, showPeer, showWaiting               = 0x1, 0x4, 0x8
	attrName, attrPeer, attrWaiting, attrShutdown = 0, 2, 3, 6

	shutBothWays = 3
)

// diagRequest is a netlink header and a struct unix_diag_req.
type diagRequest struct {
	Header              unix.NlMsghdr
	Family              uint8
	_                   [3]byte
	States, Inode, Show uint32
	_                   [8]byte
}

// dumpUnixSockets visits the Unix sockets of our network namespace.
func dumpUnixSockets(visit func(SocketInfo)) error {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC, unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return os.NewSyscallError("open sock_diag", err)
	}
	conn := os.NewFile(uintptr(fd), "sock_diag")
	defer conn.Close()
	request := diagRequest{Family: unix.AF_UNIX, States: ^uint32(0), Show: showName | showPeer | showWaiting}
	request.Header = unix.NlMsghdr{Len: uint32(binary.Size(request)), Type: unix.SOCK_DIAG_BY_FAMILY, Flags: unix.NLM_F_REQUEST | unix.NLM_F_DUMP}
	if err := binary.Write(conn, binary.NativeEndian, request); err != nil {
		return err
	}
	for buf := make([]byte, 64<<10); ; {
		n, err := conn.Read(buf)
		if err != nil {
			return err
		}
		messages, err := syscall.ParseNetlinkMessage(buf[:n])
		if err != nil {
			return fmt.Errorf("sock_diag: %w", err)
		}
		for _, message := range messages {
			if message.Header.Type == unix.NLMSG_DONE || message.Header.Type == unix.NLMSG_ERROR {
				if errno := -int32(word(message.Data)); errno != 0 {
					return fmt.Errorf("sock_diag: %w; the kernel needs its unix_diag module", unix.Errno(errno))
				}
				return nil
			}
			s, err := parseUnixDiag(message.Data)
			if err != nil {
				return err
			}
			visit(s)
		}
	}
}

// parseUnixDiag reads a struct unix_diag_msg and the attributes after it.
func parseUnixDiag(data []byte) (SocketInfo, error) {
	const stateAt, inodeAt, size = 2, 4, 16
	truncated := errors.New("sock_diag: truncated answer")
	if len(data) < size {
		return SocketInfo{}, truncated
	}
	state, shut := data[stateAt], false
	s := SocketInfo{ID: uint64(word(data[inodeAt:])), Protocol: Unix, Listening: state == unix.BPF_TCP_LISTEN}
	for rest := data[size:]; len(rest) >= unix.SizeofNlAttr; {
		length := int(binary.NativeEndian.Uint16(rest))
		if length < unix.SizeofNlAttr || length > len(rest) {
			return SocketInfo{}, truncated
		}
		switch value := rest[unix.SizeofNlAttr:length]; binary.NativeEndian.Uint16(rest[2:]) {
		case attrName:
			// The path is spelled as in /proc, where an abstract name begins with @.
			s.Path = strings.ReplaceAll(strings.TrimSuffix(string(value), "\x00"), "\x00", "@")
		case attrPeer:
			s.Peer = uint64(word(value))
		case attrWaiting:
			for client := range slices.Chunk(value, 4) {
				if inode := word(client); inode != 0 { // one that has closed has none
					s.Waiting = append(s.Waiting, uint64(inode))
				}
			}
		case attrShutdown:
			shut = len(value) > 0 && value[0] == shutBothWays
		}
		rest = rest[min((length+3)&^3, len(rest)):]
	}
	// A peer that has yet to be accepted has no inode either, but shuts nothing.
	s.PeerGone = state == unix.BPF_TCP_ESTABLISHED && s.Peer == 0 && shut
	s.Connected = s.Peer != 0
	return s, nil
}

func word(data []byte) uint32 {
	if len(data) < 4 {
		return 0
	}
	return binary.NativeEndian.Uint32(data)
}
