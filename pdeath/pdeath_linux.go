package pdeath

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"
)

func set(sig syscall.Signal) error {
	err := onLastingThread(func() error {
		return unix.Prctl(unix.PR_SET_PDEATHSIG, uintptr(sig), 0, 0, 0)
	})
	if errors.Is(err, unix.ENOSYS) || errors.Is(err, unix.EPERM) {
		return fmt.Errorf("prctl(PR_SET_PDEATHSIG): %w (%w)", err, errors.ErrUnsupported)
	}
	return os.NewSyscallError("prctl(PR_SET_PDEATHSIG)", err)
}

func start(cmd *exec.Cmd, sig syscall.Signal) error {
	// The caller may share its attributes among several commands.
	var attr syscall.SysProcAttr
	if cmd.SysProcAttr != nil {
		attr = *cmd.SysProcAttr
	}
	attr.Pdeathsig = sig
	cmd.SysProcAttr = &attr
	return onLastingThread(cmd.Start)
}
