//go:build unix

package trace

import (
	"syscall"

	"golang.org/x/sys/unix"
)

func systemSignalName(signal syscall.Signal) string { return unix.SignalName(signal) }
