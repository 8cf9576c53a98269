// Package control reads what the Node and Python packages write to a run's control
// socket. Each message is a line. These may be waiting when diewith starts:
//
//	ignore SIGNAL              the command starts with this signal ignored
//	limit RESOURCE SOFT HARD   the command, but not diewith, starts under this limit
//
// These may follow once the command has started:
//
//	signal SIGNAL   pass the signal to the command, and begin no stop
//	stop            stop the tree gracefully
//	kill            end the tree at once
//
// A socket can carry SIGKILL and SIGSTOP, which a signal to the front cannot.
package control

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/run/launch"
)

// Socket is diewith's end of a control socket. The zero value is no socket.
type Socket struct {
	fd int
	// partial is a line whose end has yet to come.
	partial string
}

// Inherit takes over a descriptor, unless it is 0. No later child inherits it.
func Inherit(fd int) Socket {
	if fd != 0 {
		unix.CloseOnExec(fd)
	}
	return Socket{fd: fd}
}

// PollFd is ready when Requests has something to give.
func (s *Socket) PollFd() unix.PollFd {
	if s.fd == 0 {
		return unix.PollFd{Fd: -1}
	}
	return unix.PollFd{Fd: int32(s.fd), Events: unix.POLLIN}
}

// AnnounceStart sends an empty line. Python waits for it, as its status lines go to a file.
func (s *Socket) AnnounceStart() {
	if s.fd != 0 {
		_, _ = unix.Write(s.fd, []byte{'\n'}) // the host may be gone
	}
}

// Request is a request to a run that has started. It has one field set.
type Request struct {
	Signal     syscall.Signal
	Stop, Kill bool
}

// Requests returns the requests that have come, and never blocks.
func (s *Socket) Requests() (requests []Request) {
	for _, line := range s.lines() {
		number, isSignal := strings.CutPrefix(line, "signal ")
		if sig, err := strconv.Atoi(number); isSignal && err == nil {
			requests = append(requests, Request{Signal: syscall.Signal(sig)})
		} else if line == "stop" || line == "kill" {
			requests = append(requests, Request{Stop: line == "stop", Kill: line == "kill"})
		}
	}
	return requests
}

// ReadPreparation reads the lines that were written before diewith started.
func ReadPreparation(fd int) (preparation launch.Preparation, err error) {
	socket := Socket{fd: fd}
	for _, line := range socket.lines() {
		if strings.HasPrefix(line, "limit ") {
			var limit launch.ResourceLimit
			_, err = fmt.Sscanf(line, "limit %d %d %d", &limit.Resource, &limit.Bounds.Cur, &limit.Bounds.Max)
			preparation.ResourceLimits = append(preparation.ResourceLimits, limit)
		} else {
			var sig syscall.Signal
			_, err = fmt.Sscanf(line, "ignore %d", &sig)
			preparation.Ignored = append(preparation.Ignored, sig)
		}
		if err != nil {
			return preparation, fmt.Errorf("cannot read %q from the control socket: %w; install the package again", line, err)
		}
	}
	return preparation, nil
}

// lines returns the whole lines that have come. The socket's end is no request, as
// a host may drop its handle on a command that is to go on running.
func (s *Socket) lines() []string {
	var buffer [4096]byte // enough for every signal and every limit
	n, _, err := unix.Recvfrom(s.fd, buffer[:], unix.MSG_DONTWAIT)
	if n <= 0 {
		if !errors.Is(err, unix.EAGAIN) && !errors.Is(err, unix.EINTR) {
			s.fd = 0
		}
		return nil
	}
	lines := strings.Split(s.partial+string(buffer[:n]), "\n")
	s.partial = lines[len(lines)-1]
	return lines[:len(lines)-1]
}
