//go:build darwin || freebsd || openbsd || netbsd || model

package proc

import (
	"os"

	"golang.org/x/sys/unix"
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

// Pipes lists a process's pipes and sockets, on macOS only.
func Pipes(pid int) (pipes []Pipe) {
	for _, fd := range streamDescriptors(pid) {
		if pipe, found := PipeAt(pid, fd); found {
			pipes = append(pipes, pipe)
		}
	}
	return pipes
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
