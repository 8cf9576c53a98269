//go:build darwin || freebsd || openbsd || netbsd

package testbed

import "testing"

func mountProc() error { return nil }

// InOwnNamespace skips the test, as only Linux has PID namespaces.
func InOwnNamespace(t *testing.T) bool {
	t.Helper()
	OnlyLinux(t)
	return false
}
