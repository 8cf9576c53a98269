package subreaper

import (
	"errors"
	"fmt"

	"golang.org/x/sys/unix"
)

func enable() error {
	// The arguments are valid, so any failure is an old kernel's or a filter's.
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("prctl(PR_SET_CHILD_SUBREAPER): %w (%w)", err, errors.ErrUnsupported)
	}
	return nil
}
