//go:build !linux

package contain

import (
	"errors"
	"fmt"
	"os"
	"syscall"
)

// SpawnInto is never reached, as CgroupFor fails.
func SpawnInto(*syscall.SysProcAttr, *os.File) {}

func isCgroup(string) bool { return false }

func ownDirectory() (string, error) {
	return "", fmt.Errorf("only Linux has cgroups: %w", errors.ErrUnsupported)
}
