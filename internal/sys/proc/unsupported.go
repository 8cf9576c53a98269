//go:build !(linux || darwin || freebsd || openbsd || netbsd)

package proc

import (
	"errors"
	"time"
)

const birthUnit = time.Microsecond

// Check says that this system's process table cannot be read.
func Check() error { return errors.ErrUnsupported }

// Read is not supported on this system.
func Read(int) (Info, error) { return Info{}, errors.ErrUnsupported }

// Table is not supported on this system.
func Table() ([]Info, error) { return nil, errors.ErrUnsupported }

// TableSince is not supported on this system.
func TableSince(Birth) ([]Info, error) { return nil, errors.ErrUnsupported }

// Children is not supported on this system.
func Children(int) ([]int, error) { return nil, errors.ErrUnsupported }

func readArgs(int, int) ([]string, error) { return nil, errors.ErrUnsupported }

// Environ is not supported on this system.
func Environ(int) ([]string, error) { return nil, errors.ErrUnsupported }

// Owner is not supported on this system.
func Owner(int) (int, error) { return 0, errors.ErrUnsupported }

// Memory is not supported on this system.
func Memory(int) (uint64, error) { return 0, errors.ErrUnsupported }

// Executable is not supported on this system.
func Executable() (string, error) { return "", errors.ErrUnsupported }

// CreateTime is not supported on this system.
func CreateTime(Birth) (time.Time, error) { return time.Time{}, errors.ErrUnsupported }

// Boot is not supported on this system.
func Boot() (string, error) { return "", errors.ErrUnsupported }

// Coalition is always 0, as only macOS has coalitions.
func Coalition(int) uint64 { return 0 }

// SessionToken is always "" on this system.
func SessionToken(int) string { return "" }

// Namespace is always "" on this system.
func Namespace() string { return "" }

// SameBirth reports whether two readings can be of one process.
func SameBirth(a, b Birth) bool { return a == b }

// Now returns the zero Mark, since there are no births to compare it with.
func Now() Mark { return Mark{} }

func present() Birth { return 0 }
