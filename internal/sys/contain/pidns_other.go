//go:build !linux

package contain

import (
	"errors"
	"syscall"
)

// NamespaceRemedy says what to do when the namespaces cannot be made.
const NamespaceRemedy = "it needs Linux"

// Unshare changes nothing; EnterNamespace then fails.
func Unshare(*syscall.SysProcAttr) {}

// EnterNamespace fails, as only Linux has PID namespaces.
func EnterNamespace() error { return errors.ErrUnsupported }

// OuterNamespace stands for the namespace around ours, which is always our own here.
type OuterNamespace struct{}

// OpenOuterNamespace returns nil.
func OpenOuterNamespace() *OuterNamespace { return nil }

// PID returns child.
func (*OuterNamespace) PID(child int) int { return child }

// Close has nothing to do here.
func (*OuterNamespace) Close() {}
