//go:build !linux

package pdeath

import (
	"errors"
	"fmt"
	"os/exec"
	"syscall"
)

func set(syscall.Signal) error {
	return fmt.Errorf("parent-death signals need Linux: %w", errors.ErrUnsupported)
}

func start(_ *exec.Cmd, sig syscall.Signal) error { return set(sig) }
