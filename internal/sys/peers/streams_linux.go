package peers

import (
	"errors"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

func entry(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }

// StreamOf says what a descriptor refers to. Its only error is ErrHidden.
func StreamOf(pid, fd int) (Stream, error) {
	target, err := os.Readlink(entry(pid, "fd/"+strconv.Itoa(fd)))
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
	return Stream{}
}

// PeerGone reports whether the other end of a stream from StreamOf is closed.
func (in *Inspector) PeerGone(pid, fd int, stream Stream) (bool, error) {
	switch stream.Kind {
	case Pipe:
		return pipePeerGone(pid, fd, stream.ID)
	case Socket:
		s, err := in.lookUp(pid, stream.ID)
		if err == nil && s.Protocol == Unix {
			err = in.missingPeers()
		}
		return s.PeerGone, err
	default:
		return false, nil
	}
}

// pipePeerGone opens the process's end of the pipe once more, and polls it. One
// more holder of an end that is held already makes no difference to either side.
func pipePeerGone(pid, fd int, inode uint64) (bool, error) {
	flags, err := openFlags(pid, fd)
	// Closing an end of a broken pipe sends SIGIO to a holder that asked for it.
	if err != nil || flags&(unix.O_ASYNC|unix.O_PATH) != 0 {
		return false, ErrHidden
	}
	// O_PATH opens nothing yet. The descriptor may be a device by now, and opening
	// one of those can have effects.
	pinned, err := unix.Open(entry(pid, "fd/"+strconv.Itoa(fd)), unix.O_PATH|unix.O_CLOEXEC, 0)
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
	info, err := os.ReadFile(entry(pid, "fdinfo/"+strconv.Itoa(fd)))
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(info), "flags:\t")
	octal, _, _ := strings.Cut(rest, "\n")
	flags, err := strconv.ParseInt(octal, 8, 32)
	return int(flags), err
}
