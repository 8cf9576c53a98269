//go:build darwin || freebsd || openbsd || netbsd

package inits

import (
	"testing"

	"github.com/diewith/diewith/test/testbed"
)

func asPID1(t *testing.T, _ *testbed.Bed) starter {
	t.Helper()
	testbed.OnlyLinux(t)
	return nil
}
