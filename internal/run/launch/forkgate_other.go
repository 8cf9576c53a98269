//go:build !linux || !(amd64 || arm64) || fallback

package launch

import (
	"syscall"

	"golang.org/x/sys/unix"
)

// startForkGate returns a nil gate, as this build cannot run code in a bare fork.
func (*Options) startForkGate(*syscall.SysProcAttr) (_ gate, pid int, _ error) { return nil, 0, nil }

// InheritedFileLimit returns zero, as only a bare fork needs to be told.
func InheritedFileLimit() unix.Rlimit { return unix.Rlimit{} }
