//go:build linux || darwin || freebsd || openbsd || netbsd

package proc

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/diewith/diewith/internal/sys/kernel"
)

// Group is getpgid, also where OpenBSD refuses that across sessions.
func Group(pid int) (int, error) {
	group, err := kernel.Getpgid(pid)
	if !errors.Is(err, os.ErrPermission) {
		return group, err
	}
	info, err := Read(pid)
	return info.PGID, err
}

// Session is getsid, also where OpenBSD refuses that across sessions, or after
// the leader's exit. The answer may be Leaderless.
func Session(pid int) (int, error) {
	session, err := kernel.Getsid(pid)
	if err == nil || kernel.System != kernel.OpenBSD {
		return session, err
	}
	if pid == 0 {
		pid = os.Getpid()
	}
	info, err := Read(pid)
	return info.SID, err
}

// DebuggersReparent says that a debugger becomes the parent of the process that
// it attaches to, so that a new getppid is no proof that the parent has died.
func DebuggersReparent() bool {
	return kernel.System == kernel.MacOS || kernel.System == kernel.OpenBSD || kernel.System == kernel.NetBSD
}

// executableFromArgs finds this program the way that its launcher did.
func executableFromArgs() (string, error) {
	path, err := exec.LookPath(os.Args[0])
	if err != nil && !errors.Is(err, exec.ErrDot) {
		return "", fmt.Errorf("cannot find this program's own file (start it by its full path): %w", err)
	}
	return filepath.Abs(path)
}
