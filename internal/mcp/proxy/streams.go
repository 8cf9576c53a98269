package proxy

import (
	"bytes"
	"errors"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/sys/signals"
)

// appendFds adds the fixed places of the poll set. A stream is read only while
// there is room for what it brings, so that a stalled reader holds up its writer.
func (p *proxy) appendFds(fds []unix.PollFd) []unix.PollFd {
	for range watchesSlot {
		fds = append(fds, unix.PollFd{Fd: -1})
	}
	await := func(slot, fd int, events int16, wanted bool) {
		if wanted {
			fds[slot] = unix.PollFd{Fd: int32(fd), Events: events}
		}
	}
	s := p.session
	fds[signalsSlot] = signals.PollFd()
	if p.hangup != nil {
		fds[hangupSlot] = p.hangup.PollFd()
	}
	await(fromHostSlot, unix.Stdin, unix.POLLIN, s.WantsHost())
	await(toHostSlot, unix.Stdout, unix.POLLOUT, s.ToHost.Len() > 0)
	if server := p.server; server != nil {
		await(fromServerSlot, server.output, unix.POLLIN, s.WantsServer())
		await(toServerSlot, server.input, unix.POLLOUT, s.ToServer.Len() > 0)
		await(statusSlot, server.status, unix.POLLIN, true)
	}
	return fds
}

func (p *proxy) readHost() {
	data, ended := read(unix.Stdin, p.buffer)
	if ended {
		p.session.HostClosed(p.now())
	} else {
		p.session.FromHost(p.now(), data)
	}
}

// readServer reports whether there was anything to read.
func (p *proxy) readServer() bool {
	data, ended := read(p.server.output, p.buffer)
	if ended {
		// A server that can no longer answer is of no use, so its stop begins.
		closeOnce(&p.server.output)
		closeOnce(&p.server.input)
	}
	if len(data) > 0 {
		p.session.FromServer(p.now(), data)
	}
	return len(data) > 0
}

// flush writes what there is room for, and passes on the closing of either stream.
func (p *proxy) flush() {
	s, server := p.session, p.server
	if server != nil {
		serverReads := write(server.input, &s.ToServer)
		if !serverReads || s.WantsEOF() {
			closeOnce(&server.input)
		}
	}
	hostReads := write(unix.Stdout, &s.ToHost)
	if hostReads {
		return
	}
	p.hostStoppedReading = true
	p.leave("the host has closed its stdout")
	if server != nil {
		closeOnce(&server.output)
		closeOnce(&server.input)
	}
}

func read(fd int, buffer []byte) (data []byte, ended bool) {
	n, err := unix.Read(fd, buffer)
	return buffer[:max(n, 0)], n <= 0 && !isTemporary(err)
}

// write reports false, and drops what is queued, if fd takes no more.
func write(fd int, queue *bytes.Buffer) (open bool) {
	if queue.Len() == 0 {
		return true
	}
	n, err := unix.Write(fd, queue.Bytes())
	queue.Next(max(n, 0))
	if err == nil || isTemporary(err) {
		return true
	}
	queue.Reset()
	return false
}

func isTemporary(err error) bool { return errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EINTR) }

func closeOnce(fd *int) {
	if *fd >= 0 {
		_ = unix.Close(*fd)
		*fd = -1
	}
}

// neverBlock keeps a pipe or socket from holding up the loop. A terminal is left
// alone, since its mode is that of the server's stderr too.
func neverBlock(fd int) (restore func()) {
	var st unix.Stat_t
	mode, err := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0)
	if err != nil || unix.Fstat(fd, &st) != nil || st.Mode&unix.S_IFMT == unix.S_IFCHR {
		return func() {}
	}
	_ = unix.SetNonblock(fd, true) // it is open
	return func() { _ = unix.SetNonblock(fd, mode&unix.O_NONBLOCK != 0) }
}
