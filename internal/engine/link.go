package engine

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/proc"
	"github.com/diewith/diewith/internal/wire"
)

// link is a socket to another of diewith's processes. Its EOF is how each
// learns that the other has been killed.
type link struct {
	fd     int
	inbox  []byte
	closed bool
}

const lengthSize = 4

func inheritLink(fd int) *link {
	unix.CloseOnExec(fd)
	return &link{fd: fd}
}

// spawnSelf runs this binary again under a name, with a link to it.
func (p *plan) spawnSelf(name string, attr *syscall.SysProcAttr) (pid int, _ *link, err error) {
	c := &p.Config
	if c.Executable == "" {
		if c.Executable, err = proc.Executable(); err != nil {
			return 0, nil, err
		}
	}
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	if err != nil {
		return 0, nil, os.NewSyscallError("socketpair", err)
	}
	// The far end keeps its number, since any fixed one may be the command's.
	defer unix.Close(ends[1])
	near := inheritLink(ends[0])
	pid, err = syscall.ForkExec(c.Executable, []string{name, strconv.Itoa(ends[1])},
		&syscall.ProcAttr{Env: p.helperEnvironment(), Files: standardFiles(), Sys: attr})
	if err != nil {
		near.close()
		return 0, nil, fmt.Errorf("cannot start %s: %w", name, err)
	}
	return pid, near, nil
}

func standardFiles() []uintptr { return []uintptr{0, 1, 2} }

// send ignores failure: a dead peer shows as EOF, and a keeper drops what a
// stopped front has no room for.
func send[T any](l *link, value *T) {
	frame := wire.Append(make([]byte, lengthSize, 128), value)
	binary.LittleEndian.PutUint32(frame, uint32(len(frame)-lengthSize))
	for len(frame) > 0 {
		n, err := unix.Write(l.fd, frame)
		if err == nil {
			frame = frame[n:]
		} else if !errors.Is(err, unix.EINTR) {
			return
		}
	}
}

// await blocks for the next value. It reports false at EOF.
func await[T any](l *link, value *T) bool {
	for !take(l, value) {
		if !l.fill() {
			return false
		}
	}
	return true
}

// take decodes the next value, if all of it has been read.
func take[T any](l *link, value *T) bool {
	if len(l.inbox) < lengthSize {
		return false
	}
	end := lengthSize + int(binary.LittleEndian.Uint32(l.inbox))
	if len(l.inbox) < end {
		return false
	}
	err := wire.Decode(l.inbox[lengthSize:end], value)
	l.inbox = l.inbox[:copy(l.inbox, l.inbox[end:])]
	return err == nil
}

// fill reads once, and reports whether it got anything.
func (l *link) fill() bool {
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

// pollFd returns what to wait on; poll skips a negative descriptor.
func (l *link) pollFd() unix.PollFd {
	if l == nil || l.closed {
		return unix.PollFd{Fd: -1}
	}
	return unix.PollFd{Fd: int32(l.fd), Events: unix.POLLIN}
}

func (l *link) close() {
	_ = unix.Close(l.fd)
	l.fd, l.closed = -1, true
}
