//go:build !linux

package pidfd

import (
	"context"
	"errors"
	"fmt"
	"syscall"
)

func probe() error {
	return fmt.Errorf("only Linux has pidfds: %w", errors.ErrUnsupported)
}

func open(int) (int, error)                { return -1, probe() }
func send(int, syscall.Signal, bool) error { return probe() }
func exited(int) (bool, error)             { return false, probe() }
func wait(context.Context, int) error      { return probe() }
func closeFd(int) error                    { return probe() }
