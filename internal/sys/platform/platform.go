// Package platform says which mechanisms this build may use. Building with
// -tags fallback withholds Linux's, so that the code that macOS and the BSDs
// depend on can be run on Linux.
package platform

import (
	"errors"
	"fmt"
	"runtime"
	"syscall"

	"github.com/diewith/diewith/pdeath"
	"github.com/diewith/diewith/pidfd"
	"github.com/diewith/diewith/subreaper"
)

// RequireLinux says why this build lacks a Linux feature, or returns nil.
func RequireLinux() error {
	switch {
	case runtime.GOOS != "linux":
		return fmt.Errorf("%w on %s", errors.ErrUnsupported, runtime.GOOS)
	case Portable:
		return fmt.Errorf("%w in a build with -tags fallback", errors.ErrUnsupported)
	}
	return nil
}

// CheckPidfd says why pidfds cannot be used, or returns nil.
func CheckPidfd() error {
	if Portable {
		return RequireLinux()
	}
	return pidfd.Check()
}

// SetParentDeathSignal asks for sig when our parent dies.
func SetParentDeathSignal(sig syscall.Signal) error {
	if Portable {
		return RequireLinux()
	}
	return pdeath.Set(sig)
}

// AdoptOrphans makes this process a subreaper. On FreeBSD that does not cover the
// children that it has already.
func AdoptOrphans() error {
	if Portable && runtime.GOOS != "freebsd" {
		return RequireLinux()
	}
	return subreaper.Enable()
}
