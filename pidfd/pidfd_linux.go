package pidfd

import (
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// signalProcessGroup is PIDFD_SIGNAL_PROCESS_GROUP of linux/pidfd.h.
const signalProcessGroup = 1 << 2

func probe() error {
	fd, err := open(os.Getpid())
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	// Nothing but a filter forbids a signal to oneself.
	if err := unix.PidfdSendSignal(fd, 0, nil, 0); err != nil {
		return callError("pidfd_send_signal", err, errors.ErrUnsupported)
	}
	return nil
}

func open(pid int) (int, error) {
	fd, err := unix.PidfdOpen(pid, 0)
	switch {
	case err == nil:
		return fd, nil
	case errors.Is(err, unix.ESRCH):
		return -1, callError("pidfd_open", err, os.ErrProcessDone)
	case errors.Is(err, unix.ENOSYS), errors.Is(err, unix.EPERM), errors.Is(err, unix.EACCES):
		// The call itself checks no permission, so a refusal is a filter's.
		return -1, callError("pidfd_open", err, errors.ErrUnsupported)
	}
	return -1, os.NewSyscallError("pidfd_open", err)
}

func send(fd int, sig syscall.Signal, group bool) error {
	flags := 0
	if group {
		flags = signalProcessGroup
	}
	err := unix.PidfdSendSignal(fd, sig, nil, flags)
	switch {
	case errors.Is(err, unix.ESRCH):
		return callError("pidfd_send_signal", err, os.ErrProcessDone)
	case errors.Is(err, unix.ENOSYS), group && errors.Is(err, unix.EINVAL):
		return callError("pidfd_send_signal", err, errors.ErrUnsupported)
	}
	return os.NewSyscallError("pidfd_send_signal", err)
}

func exited(fd int) (bool, error) {
	fds := [1]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}
	for {
		_, err := unix.Poll(fds[:], 0)
		switch {
		case errors.Is(err, unix.EINTR):
		case err != nil:
			return false, os.NewSyscallError("poll", err)
		case fd < 0 || fds[0].Revents&unix.POLLNVAL != 0:
			return false, os.ErrClosed
		default:
			return fds[0].Revents != 0, nil
		}
	}
}

func wait(ctx context.Context, fd int) error {
	// A private descriptor gives each waiter a deadline of its own.
	private, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return os.NewSyscallError("fcntl", err)
	}
	if err := unix.SetNonblock(private, true); err != nil {
		return errors.Join(os.NewSyscallError("fcntl", err), closeFd(private))
	}
	file := os.NewFile(uintptr(private), "pidfd")
	defer file.Close()
	conn, err := file.SyscallConn()
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { _ = file.SetReadDeadline(time.Unix(1, 0)) })()
	var pollErr error
	err = conn.Read(func(uintptr) (done bool) {
		done, pollErr = exited(private)
		return done || pollErr != nil
	})
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return ctx.Err()
	}
	return errors.Join(err, pollErr)
}

func closeFd(fd int) error { return os.NewSyscallError("close", unix.Close(fd)) }

func callError(call string, errno, meaning error) error {
	return fmt.Errorf("%s: %w (%w)", call, errno, meaning)
}
