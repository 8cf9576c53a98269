//go:build !linux

package pidns

import (
	"errors"
	"syscall"
)

// Remedy says what to do when the namespaces cannot be made.
const Remedy = "it needs Linux"

// Unshare changes nothing; Enter then fails.
func Unshare(*syscall.SysProcAttr) {}

// Enter fails, as only Linux has PID namespaces.
func Enter() error { return errors.ErrUnsupported }
