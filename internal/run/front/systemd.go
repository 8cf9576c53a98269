package front

import (
	"os"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/end/watch"
)

// reclaimService tells systemd, if it started us, that we are the service's main process.
// An app such as php-fpm claims that for itself. systemd cannot see the status of a
// process that is not its child, so it would take the app's crash for a success.
func reclaimService() {
	pid, path := strconv.Itoa(os.Getpid()), os.Getenv("NOTIFY_SOCKET")
	if path == "" || os.Getenv("SYSTEMD_EXEC_PID") != pid {
		return
	}
	socket, err := unix.Socket(unix.AF_UNIX, unix.SOCK_DGRAM, 0)
	if err != nil {
		return
	}
	defer unix.Close(socket)
	var barrier [2]int
	if unix.Pipe(barrier[:]) != nil {
		return
	}
	defer unix.Close(barrier[0])
	// systemd ignores a claim for a process that has exited. It closes the descriptor
	// that comes with a barrier once it has dealt with all that was sent before.
	systemd := &unix.SockaddrUnix{Name: path}
	_ = unix.Sendmsg(socket, []byte("MAINPID="+pid), nil, systemd, unix.MSG_DONTWAIT)
	_ = unix.Sendmsg(socket, []byte("BARRIER=1"), unix.UnixRights(barrier[1]), systemd, unix.MSG_DONTWAIT)
	_ = unix.Close(barrier[1])
	fds := []unix.PollFd{{Fd: int32(barrier[0]), Events: unix.POLLIN}}
	for deadline := time.Now().Add(2 * time.Second); fds[0].Revents == 0 && time.Until(deadline) > 0; {
		watch.Await(fds, time.Until(deadline))
	}
}
