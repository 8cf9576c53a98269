//go:build !model

package peers

import (
	"errors"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/sys/proc"
)

// openStream is a descriptor, and what it refers to.
type openStream struct {
	fd int
	Stream
}

// listing is a process's descriptors, apart from those of the kind Other.
type listing struct {
	// thread is the number under which /proc shows them.
	thread  int
	streams []openStream
	err     error
}

func listStreams(pid int) listing {
	thread, links, err := proc.DescriptorLinks(pid)
	if err != nil {
		return listing{err: ErrHidden}
	}
	held := listing{thread: thread}
	for _, link := range links {
		if stream := parseTarget(link.Target); stream.Kind != Other {
			held.streams = append(held.streams, openStream{link.FD, stream})
		}
	}
	return held
}

func (in *Inspector) listingOf(pid int) listing {
	known, found := in.listings.Load(pid)
	if !found {
		known, _ = in.listings.LoadOrStore(pid, listStreams(pid))
	}
	return known.(listing)
}

// StreamOf says what a descriptor refers to. Its only error is ErrHidden.
func StreamOf(pid, fd int) (Stream, error) {
	target, err := os.Readlink(proc.Path(pid, "fd/"+strconv.Itoa(fd)))
	if err != nil {
		target, err = os.Readlink(proc.Path(proc.LiveThread(pid), "fd/"+strconv.Itoa(fd)))
	}
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return Stream{}, ErrHidden
	}
	return parseTarget(target), nil
}

// parseTarget reads a link of /proc/PID/fd. A file's starts with a slash, so
// none can pass for a pipe.
func parseTarget(target string) Stream {
	number := func(prefix, suffix string) (uint64, bool) {
		rest, starts := strings.CutPrefix(target, prefix)
		if digits, ends := strings.CutSuffix(rest, suffix); starts && ends {
			n, err := strconv.ParseUint(digits, 10, 64)
			return n, err == nil
		}
		return 0, false
	}
	if inode, ok := number("pipe:[", "]"); ok {
		return Stream{Pipe, inode}
	}
	if inode, ok := number("socket:[", "]"); ok {
		return Stream{Socket, inode}
	}
	// The kernel removes a pseudo-terminal's file when its master is closed.
	if _, ok := number("/dev/pts/", " (deleted)"); ok {
		return Stream{Kind: ClosedTerminal}
	}
	switch {
	case target == os.DevNull:
		return Stream{Kind: Null}
	case strings.HasPrefix(target, "/dev/pts/"), strings.HasPrefix(target, "/dev/tty"), target == "/dev/ptmx", target == "/dev/console":
		return Stream{Kind: Terminal}
	}
	return Stream{}
}

// Descriptors lists a process's descriptors in order, apart from those of the kind Other.
func (in *Inspector) Descriptors(pid int) (all []Descriptor, _ error) {
	held := in.listingOf(pid)
	pid = held.thread
	for _, open := range held.streams {
		fd, stream := open.fd, open.Stream
		if !stream.HasPeer() {
			all = append(all, Descriptor{FD: fd, Near: End{Stream: stream}, Inherited: fd <= stderr})
			continue
		}
		flags, err := openFlags(pid, fd)
		if err != nil {
			continue // it has been closed since
		}
		d := Descriptor{FD: fd, Near: End{Stream: stream}, Inherited: fd <= stderr || flags&unix.O_CLOEXEC == 0}
		if stream.Kind == Socket {
			err = in.followSocket(pid, &d)
		} else {
			d.Near.Writing = flags&unix.O_ACCMODE == unix.O_WRONLY
			d.Far = (End{stream, !d.Near.Writing})
			if d.Inherited {
				d.PeerGone, err = pipePeerGone(pid, fd, flags, stream.ID)
			}
		}
		d.Hidden = errors.Is(err, ErrHidden)
		if err != nil && !d.Hidden {
			return nil, err
		}
		all = append(all, d)
	}
	return all, held.err
}

func (in *Inspector) followSocket(pid int, d *Descriptor) (err error) {
	in.tables.Lock()
	defer in.tables.Unlock()
	s := in.homeNetwork().sockets[d.Near.ID]
	if d.FD <= stderr {
		if s, err = in.lookUp(pid, d.Near.ID); err == nil && s.Protocol == Unix {
			err = in.missingPeers()
		}
	}
	if s.Peer != 0 {
		d.Far.Stream = Stream{Socket, s.Peer}
	}
	d.notePeer(s)
	return err
}

// pipePeerGone opens the process's end of the pipe once more, and polls it. One
// more holder of an end that is held already makes no difference to either side.
func pipePeerGone(pid, fd, flags int, inode uint64) (bool, error) {
	// Closing an end of a broken pipe sends SIGIO to a holder that asked for it.
	if flags&(unix.O_ASYNC|unix.O_PATH) != 0 {
		return false, ErrHidden
	}
	// O_PATH opens nothing yet. The descriptor may be a device by now, and opening
	// one of those can have effects.
	pinned, err := unix.Open(proc.Path(pid, "fd/"+strconv.Itoa(fd)), unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return false, ErrHidden
	}
	defer unix.Close(pinned)
	var stat unix.Stat_t
	if unix.Fstat(pinned, &stat) != nil || stat.Mode&unix.S_IFMT != unix.S_IFIFO || stat.Ino != inode {
		return false, ErrHidden
	}
	end, err := unix.Open("/proc/self/fd/"+strconv.Itoa(pinned), flags&unix.O_ACCMODE|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return false, ErrHidden // another user made the pipe
	}
	defer unix.Close(end)
	polled := []unix.PollFd{{Fd: int32(end)}}
	for {
		if _, err := unix.Poll(polled, 0); !errors.Is(err, unix.EINTR) {
			// POLLHUP means no writer, and POLLERR no reader.
			return polled[0].Revents&(unix.POLLHUP|unix.POLLERR) != 0, os.NewSyscallError("poll", err)
		}
	}
}

func openFlags(pid, fd int) (int, error) {
	file, err := unix.Open(proc.Path(pid, "fdinfo/"+strconv.Itoa(fd)), unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return 0, err
	}
	defer unix.Close(file)
	var info [128]byte
	n, err := unix.Read(file, info[:])
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(info[:n]), "flags:\t")
	octal, _, _ := strings.Cut(rest, "\n")
	flags, err := strconv.ParseInt(octal, 8, 32)
	return int(flags), err
}
