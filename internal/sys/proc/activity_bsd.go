//go:build darwin || freebsd || openbsd || netbsd || model

package proc

import (
	"os"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/sys/kernel"
)

// ReadActivity returns what the process is doing. Only macOS gives Running.
func ReadActivity(pid int) (Activity, error) {
	r, err := readRow(pid)
	if err != nil {
		return Activity{}, err
	}
	activity := Activity{Ignored: uint64(r.Ignored), Exiting: r.Zombie, Forked: r.Forked}
	// The mask of caught signals would miss a process that uses sigwait, or whose
	// handler was for one signal only. One that the signal kills is a zombie by
	// the next scan.
	if !r.Zombie {
		activity.Handled = ^activity.Ignored
	}
	if task, err := readTaskInfo(pid); err == nil {
		activity.Running = task.running
	}
	return activity, nil
}

// ReadStreams lists a process's pipes and sockets, on macOS only.
func ReadStreams(pid int) (streams Streams) {
	all, err := kernel.Descriptors(pid)
	streams.StdinClosed = err == nil && (len(all) == 0 || all[0].FD != unix.Stdin)
	for _, descriptor := range all {
		if descriptor.Type != kernel.SocketType && descriptor.Type != kernel.PipeType {
			continue
		}
		if pipe, found := PipeAt(pid, descriptor.FD); found {
			streams.Pipes = append(streams.Pipes, pipe)
		}
	}
	return streams
}

// PipeAt returns what a process's descriptor is, if it is a pipe or a socket.
// It finds them on macOS only.
func PipeAt(pid, fd int) (Pipe, bool) {
	pipe, found := readStream(pid, fd)
	pipe.FD = fd
	return pipe, found
}

// OwnPipeID returns the ID that PipeAt gives to a descriptor of ours.
func OwnPipeID(fd int, _ *unix.Stat_t) PipeID {
	pipe, _ := readStream(os.Getpid(), fd)
	return pipe.ID
}
