//go:build darwin || freebsd || openbsd || netbsd

package testbed

import "testing"

func mountProc() error { return nil }

func isolateTests(*testing.M) {}

// ShareNamespace does nothing, as all tests share the machine here.
func ShareNamespace(*testing.T, string) {}

// InOwnNamespace skips the test, as only Linux has PID namespaces.
func InOwnNamespace(t *testing.T) bool {
	t.Helper()
	OnlyLinux(t)
	return false
}
