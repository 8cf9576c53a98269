package inspect

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// These are from linux/unix_diag.h. /proc does not show a Unix socket's peer,
// so this asks sock_diag(7).
const (
	showName, showPeer, showQueue               = 0x1, 0x4, 0x10
	attrName, attrPeer, attrQueue, attrShutdown = 0, 2, 4, 6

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
func dumpUnixSockets(visit func(socket)) error {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC, unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return os.NewSyscallError("open sock_diag", err)
	}
	conn := os.NewFile(uintptr(fd), "sock_diag")
	defer conn.Close()
	request := diagRequest{Family: unix.AF_UNIX, States: ^uint32(0), Show: showName | showPeer | showQueue}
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
func parseUnixDiag(data []byte) (socket, error) {
	const stateAt, inodeAt, size = 2, 4, 16
	truncated := errors.New("sock_diag: truncated answer")
	if len(data) < size {
		return socket{}, truncated
	}
	state, shut := data[stateAt], false
	s := socket{id: uint64(word(data[inodeAt:])), protocol: unixDomain, listening: state == unix.BPF_TCP_LISTEN}
	for rest := data[size:]; len(rest) >= unix.SizeofNlAttr; {
		length := int(binary.NativeEndian.Uint16(rest))
		if length < unix.SizeofNlAttr || length > len(rest) {
			return socket{}, truncated
		}
		switch value := rest[unix.SizeofNlAttr:length]; binary.NativeEndian.Uint16(rest[2:]) {
		case attrName:
			// This is how /proc spells it, which marks an abstract name with @.
			s.path = strings.ReplaceAll(strings.TrimSuffix(string(value), "\x00"), "\x00", "@")
		case attrPeer:
			s.peer = uint64(word(value))
		case attrQueue:
			if s.listening {
				s.waiting = int(word(value))
			}
		case attrShutdown:
			shut = len(value) > 0 && value[0] == shutBothWays
		}
		rest = rest[min((length+3)&^3, len(rest)):]
	}
	// A peer that has yet to be accepted has no inode either, but shuts nothing.
	s.peerGone = state == unix.BPF_TCP_ESTABLISHED && s.peer == 0 && shut
	s.connected = s.peer != 0
	return s, nil
}

func word(data []byte) uint32 {
	if len(data) < 4 {
		return 0
	}
	return binary.NativeEndian.Uint32(data)
}
