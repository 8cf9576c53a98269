//go:build !linux && !freebsd

package subreaper

import (
	"errors"
	"fmt"
)

func enable() error {
	return fmt.Errorf("only Linux and FreeBSD can adopt orphans: %w", errors.ErrUnsupported)
}
