//go:build !(linux || darwin || freebsd || openbsd || netbsd)

package subreaper

import (
	"errors"
	"fmt"
)

func reap() (Change, error) {
	return Change{}, fmt.Errorf("reaping needs Linux, macOS or a BSD: %w", errors.ErrUnsupported)
}
