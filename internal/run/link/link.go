// Package link connects two of diewith's processes, and defines what the front and
// the keeper tell each other.
package link

import (
	"encoding/binary"
	"errors"
	"fmt"
	"iter"
	"os"
	"slices"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/run/self"
	"github.com/diewith/diewith/internal/sys/proc"
)

// Link is a socket to another of diewith's processes. Its EOF is how each
// learns that the other has been killed.
type Link struct {
	fd     int
	inbox  []byte
	closed bool
	// outbox is what Send has yet to write, and latest what SendLatest has.
	outbox, latest []byte
}

const lengthSize = 4

// Inherit takes over the descriptor that Spawn passed.
func Inherit(fd int) *Link {
	unix.CloseOnExec(fd)
	return &Link{fd: fd}
}

// Spawn runs this binary again under a name, with a link to it. An empty executable
// is looked for. environment is the command's. args follow the link's number.
func Spawn(executable, name string, environment []string, attr *syscall.SysProcAttr, args ...string) (pid int, _ *Link, err error) {
	if executable == "" {
		if executable, err = proc.Executable(); err != nil {
			return 0, nil, err
		}
	}
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	if err != nil {
		return 0, nil, os.NewSyscallError("socketpair", err)
	}
	// The far end keeps its number, since any fixed one may be the command's.
	defer unix.Close(ends[1])
	near := Inherit(ends[0])
	pid, err = syscall.ForkExec(executable, append([]string{name, strconv.Itoa(ends[1])}, args...),
		&syscall.ProcAttr{Env: self.HelperEnvironment(environment), Files: []uintptr{0, 1, 2}, Sys: attr})
	if err != nil {
		near.Close()
		return 0, nil, fmt.Errorf("cannot start %s: %w", name, err)
	}
	return pid, near, nil
}

// Send never drops a value. After NeverBlock, what does not fit waits for Push. A
// failure is ignored, as a dead peer shows as EOF.
func Send[T any](l *Link, value *T) {
	l.outbox, l.latest = append(l.outbox, frameOf(value)...), nil
	l.Push()
}

// SendLatest is for news that any later value makes obsolete. It goes out only
// while the socket has room to spare, so no amount of it can hold up a Send.
func SendLatest[T any](l *Link, value *T) {
	l.latest = frameOf(value)
	l.Push()
}

func frameOf[T any](value *T) []byte {
	frame := Encode(make([]byte, lengthSize, 128), value)
	binary.LittleEndian.PutUint32(frame, uint32(len(frame)-lengthSize))
	return frame
}

// Push writes what is waiting, as far as it fits.
func (l *Link) Push() {
	for len(l.outbox) > 0 || l.latest != nil && l.hasSpareRoom() {
		if len(l.outbox) == 0 {
			l.outbox, l.latest = l.latest, nil
		}
		switch n, err := unix.Write(l.fd, l.outbox); {
		case err == nil:
			l.outbox = l.outbox[n:]
		case errors.Is(err, unix.EAGAIN):
			return
		case !errors.Is(err, unix.EINTR):
			l.outbox, l.latest = nil, nil
		}
	}
}

// hasSpareRoom relies on a socket ceasing to poll as writable well before it is full.
func (l *Link) hasSpareRoom() bool {
	ready, _ := unix.Poll([]unix.PollFd{{Fd: int32(l.fd), Events: unix.POLLOUT}}, 0)
	return ready > 0
}

// SendLast blocks until this value and all before it are in the socket.
func SendLast[T any](l *Link, value *T) {
	_ = unix.Shutdown(l.fd, unix.SHUT_RD) // the peer may be blocked on a write to us
	_ = unix.SetNonblock(l.fd, false)
	Send(l, value)
}

// Await blocks for the next value. It reports false at EOF.
func Await[T any](l *Link, value *T) bool {
	for !take(l, value) {
		if !l.Fill() {
			return false
		}
	}
	return true
}

// Messages yields the messages that Fill has read.
func Messages(l *Link) iter.Seq[*Message] {
	return func(yield func(*Message) bool) {
		for m := new(Message); take(l, m) && yield(m); {
			m = new(Message)
		}
	}
}

// take decodes the next value, if all of it has been read.
func take[T any](l *Link, value *T) bool {
	if len(l.inbox) < lengthSize {
		return false
	}
	end := lengthSize + int(binary.LittleEndian.Uint32(l.inbox))
	if len(l.inbox) < end {
		return false
	}
	err := Decode(l.inbox[lengthSize:end], value)
	l.inbox = l.inbox[:copy(l.inbox, l.inbox[end:])]
	return err == nil
}

// Fill reads once, and reports whether it got anything.
func (l *Link) Fill() bool {
	for !l.closed {
		l.inbox = slices.Grow(l.inbox, 1024)
		n, err := unix.Read(l.fd, l.inbox[len(l.inbox):cap(l.inbox)])
		switch {
		case n > 0:
			l.inbox = l.inbox[:len(l.inbox)+n]
			return true
		case errors.Is(err, unix.EAGAIN):
			return false
		case !errors.Is(err, unix.EINTR):
			l.closed = true
		}
	}
	return false
}

// PollFd returns what to wait on; poll skips a negative descriptor.
func (l *Link) PollFd() unix.PollFd {
	if l.closed {
		return unix.PollFd{Fd: -1}
	}
	if len(l.outbox) > 0 || l.latest != nil {
		return unix.PollFd{Fd: int32(l.fd), Events: unix.POLLIN | unix.POLLOUT}
	}
	return unix.PollFd{Fd: int32(l.fd), Events: unix.POLLIN}
}

// NeverBlock makes Fill and Send return at once. The caller must then call Push
// whenever PollFd is ready.
func (l *Link) NeverBlock() { _ = unix.SetNonblock(l.fd, true) }

// Closed reports whether Fill has met EOF.
func (l *Link) Closed() bool { return l.closed }

// Close closes our end.
func (l *Link) Close() {
	_ = unix.Close(l.fd)
	l.fd, l.closed = -1, true
}
