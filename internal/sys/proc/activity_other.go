//go:build !(linux || darwin || freebsd || openbsd || netbsd)

package proc

import "errors"

// ReadActivity is not supported on this system.
func ReadActivity(int) (Activity, error) { return Activity{}, errors.ErrUnsupported }

// DumpingCore is always false on this system.
func DumpingCore(int) bool { return false }

// Descriptors lists none on this system.
func Descriptors(int) []int { return nil }

// PipeAt finds none on this system.
func PipeAt(int, int, []PipeID) (Pipe, bool) { return Pipe{}, false }
