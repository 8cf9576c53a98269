//go:build (linux || darwin || freebsd || openbsd || netbsd) && !model

package kernel

import (
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// System names the kernel that answers.
const System = runtime.GOOS

// Getppid is getppid(2). See proc.DebuggersReparent before relying on a change.
func Getppid() int { return os.Getppid() }

// Getsid is getsid(2). OpenBSD refuses it across sessions; see proc.Session.
func Getsid(pid int) (int, error) { return unix.Getsid(pid) }

// Getpgid is getpgid(2). OpenBSD refuses it across sessions; see proc.Group.
func Getpgid(pid int) (int, error) { return unix.Getpgid(pid) }

// ForegroundGroup is the ioctl TIOCGPGRP, which macOS answers for a pipe too.
func ForegroundGroup(fd int) (int, error) {
	group, err := unix.IoctlGetInt(fd, unix.TIOCGPGRP)
	return int(int32(group)), err
}

// DropTerminal is the ioctl TIOCNOTTY, which macOS refuses to a session's leader.
func DropTerminal(fd int) error { return unix.IoctlSetInt(fd, unix.TIOCNOTTY, 0) }

// AcceptsConnections reads the socket option SO_ACCEPTCONN, which macOS refuses.
func AcceptsConnections(fd int) (bool, error) {
	listening, err := unix.GetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_ACCEPTCONN)
	return listening != 0, err
}

// MayWrite asks access(2) about a directory. A sandbox's rules count too.
func MayWrite(dir string) bool { return unix.Access(dir, unix.W_OK) == nil }
