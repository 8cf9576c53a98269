//go:build !(linux || darwin || freebsd || openbsd || netbsd)

package proc

import "errors"

// ReadActivity is not supported on this system.
func ReadActivity(int) (Activity, error) { return Activity{}, errors.ErrUnsupported }

// PipeAt finds none on this system.
func PipeAt(int, int) (Pipe, bool) { return Pipe{}, false }
