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

// Outer stands for the namespace around ours, which is always our own here.
type Outer struct{}

// OpenOuter returns nil.
func OpenOuter() *Outer { return nil }

// PID returns child.
func (*Outer) PID(child int) int { return child }
