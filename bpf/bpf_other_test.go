//go:build !linux

package bpf

import (
	"errors"
	"testing"
)

func TestUnsupported(t *testing.T) {
	_, children := TraceChildren()
	_, tree := TraceTree(1)
	_, watch := WatchExit(1)
	for _, err := range []error{children, tree, watch} {
		if !errors.Is(err, errors.ErrUnsupported) || err.Error() != Check().Error() {
			t.Errorf("got %v", err)
		}
	}
}
