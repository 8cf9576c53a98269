//go:build !model

package proc

import (
	"cmp"
	"errors"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"
)

// ReadActivity returns what the process is doing.
func ReadActivity(pid int) (Activity, error) {
	stat, err := ReadStat(pid)
	if err != nil {
		return Activity{}, err
	}
	// The mask of caught signals would miss a process that uses sigwait. But a fatal
	// signal makes SIGKILL pending at once, so a process without that lives on.
	killed := stat.Pending&(1<<(unix.SIGKILL-1)) != 0
	activity := Activity{Ignored: stat.Ignored, Running: stat.Running(), Exiting: killed || stat.Exiting(), Forked: stat.Forked()}
	if !activity.Exiting {
		activity.Handled = ^activity.Ignored
	}
	// The flags are those of the first thread, which may have exited long ago.
	if stat.Signalled() || stat.State == 'Z' {
		var buf [2048]byte
		status, _ := readEntry(pid, "status", buf[:0])
		activity.DumpingCore = string(statusField(status, "CoreDumping")) == "1"
	}
	return activity, nil
}

// ReadStreams lists a process's pipes, FIFOs and sockets.
func ReadStreams(pid int) Streams {
	dir, err := openDirectory(Path(pid, "fd"))
	if err != nil {
		return Streams{}
	}
	defer unix.Close(dir)
	fds, _ := numberedEntriesIn(dir)
	streams := Streams{StdinClosed: !slices.Contains(fds, unix.Stdin)}
	// Highest first, or we could miss a pipe that a starting filter is just moving to its stdin.
	for _, fd := range slices.Backward(fds) {
		switch pipe, err := pipeIn(dir, "", fd); {
		case err == nil:
			streams.Pipes = append(streams.Pipes, pipe)
		case errors.Is(err, errNoPipe):
		case len(Descriptors(pid)) == 0:
			return Streams{StdinClosed: true} // one that exits meanwhile must not seem to hold half of what it did
		case fd == unix.Stdin:
			streams.StdinClosed = errors.Is(err, unix.ENOENT)
		}
	}
	slices.Reverse(streams.Pipes)
	return streams
}

// PipeAt returns what a process's descriptor is, if it is a pipe, a FIFO or a socket.
func PipeAt(pid, fd int) (Pipe, bool) {
	pipe, err := pipeIn(unix.AT_FDCWD, Path(pid, "fd/"), fd)
	return pipe, err == nil
}

var errNoPipe = errors.New("it is no pipe, FIFO or socket")

func pipeIn(dir int, prefix string, fd int) (Pipe, error) {
	path := prefix + strconv.Itoa(fd)
	// A plain stat could hang on a file whose server has gone away.
	var target unix.Statx_t
	err := cmp.Or(Check(), unix.Statx(dir, path, unix.AT_STATX_DONT_SYNC, unix.STATX_TYPE|unix.STATX_INO, &target))
	if err != nil {
		return Pipe{}, err
	}
	pipe := Pipe{FD: fd, ID: PipeID{unix.Mkdev(target.Dev_major, target.Dev_minor), target.Ino}}
	switch target.Mode & unix.S_IFMT {
	case unix.S_IFSOCK:
		pipe.Reads, pipe.Writes, pipe.Socket = true, true, true
	case unix.S_IFIFO:
		// The link's own mode shows how the file was opened.
		var link unix.Stat_t
		err = unix.Fstatat(dir, path, &link, unix.AT_SYMLINK_NOFOLLOW)
		pipe.Reads, pipe.Writes = link.Mode&unix.S_IRUSR != 0, link.Mode&unix.S_IWUSR != 0
	default:
		err = errNoPipe
	}
	return pipe, err
}

// OwnPipeID returns the ID that PipeAt gives to a descriptor of ours.
func OwnPipeID(_ int, st *unix.Stat_t) PipeID {
	return PipeID{uint64(st.Dev), st.Ino} //nolint:unconvert // its type differs by processor
}
