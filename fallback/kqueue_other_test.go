//go:build !(darwin || freebsd || openbsd || netbsd || model)

package fallback

import (
	"errors"
	"testing"
)

func TestNotifierIsUnsupported(t *testing.T) {
	if n, err := NewNotifier(); n != nil || !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("NewNotifier = %v, %v", n, err)
	}
}
