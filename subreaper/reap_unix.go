//go:build linux || darwin || freebsd || openbsd || netbsd

package subreaper

import (
	"errors"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

func reap() (Change, error) {
	for {
		var status unix.WaitStatus
		pid, err := unix.Wait4(-1, &status, unix.WNOHANG|unix.WUNTRACED|waitContinued, nil)
		switch {
		case err == nil:
			return Change{PID: pid, Status: syscall.WaitStatus(status)}, nil
		case errors.Is(err, unix.ECHILD):
			return Change{}, ErrNoChildren
		case !errors.Is(err, unix.EINTR):
			return Change{}, os.NewSyscallError("wait4", err)
		}
	}
}
