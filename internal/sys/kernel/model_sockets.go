//go:build model

package kernel

import (
	"encoding/binary"
	"encoding/hex"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// Places in a struct socket_fdinfo.
const (
	socketOptions, socketState, socketQueue, socketKind = 188, 192, 194, 256

	isDisconnected = 0x2000
)

func (r record) put16(offset int, value int64) {
	binary.NativeEndian.PutUint16(r[offset:], uint16(value))
}

// macOSSocket describes a socket of another network namespace as one of no known kind.
func macOSSocket(pid int, inode int64) record {
	r := newRecord(792)
	r.put64(160, inode<<8)
	clear(r[socketOptions : socketQueue+2])
	r.put32(socketKind, 0)
	if own := askAboutUnixSocket(inode); own != nil {
		r.putUnix(own)
		return r
	}
	for _, table := range []string{"tcp", "tcp6", "udp", "udp6"} {
		text, _ := os.ReadFile(entry(pid, "net/"+table))
		for line := range strings.Lines(string(text)) {
			if fields := strings.Fields(line); len(fields) > 9 && number(fields[9]) == inode {
				r.putInternet(strings.HasPrefix(table, "tcp"), fields)
				return r
			}
		}
	}
	return r
}

// putInternet takes a line of Linux's table.
func (r record) putInternet(tcp bool, fields []string) {
	for i, at := range [][2]int{{312, 268}, {296, 264}} { // the local end, then the remote one
		host, port, _ := strings.Cut(fields[1+i], ":")
		address, _ := hex.DecodeString(host)
		for word := range slices.Chunk(address, 4) {
			binary.NativeEndian.PutUint32(word, binary.BigEndian.Uint32(word))
		}
		clear(r[at[0] : at[0]+16])
		copy(r[at[0]+16-len(address):], address)
		r[288] = map[int]byte{4: 0x1, 16: 0x2}[len(address)]
		_, _ = hex.Decode(r[at[1]:], []byte(port))
	}
	if !tcp {
		r.put32(socketKind, 1)
		r.put32(180, 17)
		return
	}
	r.put32(socketKind, 2)
	// TCPS_LISTEN, TCPS_ESTABLISHED and TCPS_CLOSE_WAIT
	r.put32(344, map[string]int64{"0A": 1, "01": 4, "08": 5}[fields[3]])
	if _, queued, _ := strings.Cut(fields[4], ":"); fields[3] == "0A" {
		waiting, _ := strconv.ParseInt(queued, 16, 16)
		r.put16(socketQueue, waiting)
	}
}

// unixSocket is sock_diag's attributes by number, with the state under stateOfSocket.
type unixSocket map[uint16][]byte

const nameOfSocket, peerOfSocket, queueOfSocket, shutdownOfSocket, stateOfSocket = 0, 2, 4, 6, 1000

func (s unixSocket) number(attribute uint16) int64 {
	var value [4]byte
	copy(value[:], s[attribute])
	return int64(binary.LittleEndian.Uint32(value[:]))
}

// path spells an abstract name, which macOS does not have, with an @.
func (s unixSocket) path() string {
	return strings.ReplaceAll(strings.TrimSuffix(string(s[nameOfSocket]), "\x00"), "\x00", "@") + "\x00"
}

func (r record) putUnix(own unixSocket) {
	peer := own.number(peerOfSocket)
	r.put32(socketKind, 3)
	r.put64(264, peer<<8)
	copy(r[282:535], own.path())
	copy(r[537:790], askAboutUnixSocket(peer).path())
	switch state := own.number(stateOfSocket); {
	case state == unix.BPF_TCP_LISTEN:
		r.put16(socketOptions, 0x2) // SO_ACCEPTCONN
		r.put16(socketQueue, own.number(queueOfSocket))
	case state == unix.BPF_TCP_ESTABLISHED && peer == 0 && own.number(shutdownOfSocket) == 3:
		r.put16(socketState, isDisconnected)
	}
}

// askAboutUnixSocket returns nil if our network namespace has no such socket.
func askAboutUnixSocket(inode int64) unixSocket {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC, unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return nil
	}
	defer unix.Close(fd)
	// A netlink header and a struct unix_diag_req, which names no cookie.
	request := record(make([]byte, 40))
	request.put32(0, int64(len(request)))
	request.put16(4, unix.SOCK_DIAG_BY_FAMILY)
	request.put16(6, unix.NLM_F_REQUEST)
	request[16] = unix.AF_UNIX
	request.put32(24, inode)
	request.put32(28, 0x15) // the name, the peer and the queue
	request.put64(32, -1)
	answer := make([]byte, 1024)
	_, _ = unix.Write(fd, request)
	n, _, _ := unix.Recvfrom(fd, answer, unix.MSG_DONTWAIT)
	if n < 32 || binary.NativeEndian.Uint16(answer[4:]) != unix.SOCK_DIAG_BY_FAMILY {
		return nil
	}
	s := unixSocket{stateOfSocket: answer[18:19]}
	for rest := answer[32:n]; len(rest) >= 4; {
		length := int(binary.NativeEndian.Uint16(rest))
		s[binary.NativeEndian.Uint16(rest[2:])] = rest[4:length]
		rest = rest[min((length+3)&^3, len(rest)):]
	}
	return s
}
