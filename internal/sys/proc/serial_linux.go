//go:build !model

package proc

import (
	"errors"
	"math/bits"
	"os"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// readSerial returns the inode number of the process's pidfd, or 0 if that says nothing.
func readSerial(pid int) (uint64, error) {
	pidfs.once.Do(func() { pidfs.usable = hasPidfs() })
	if !pidfs.usable {
		return 0, nil
	}
	// Without this flag a thread has no serial, and could pass for a process that had its number.
	const pidfdThread = unix.O_EXCL // as old as pidfs
	fd, err := unix.PidfdOpen(pid, pidfdThread)
	if errors.Is(err, unix.ESRCH) {
		return 0, ErrGone
	}
	if isShortage(err) {
		// Two readings of one process must be equal, so a shortage is not "unknown".
		return 0, os.NewSyscallError("pidfd_open", err)
	}
	if err != nil {
		return 0, nil //nolint:nilerr // a sandbox may refuse the call
	}
	defer unix.Close(fd)
	var file unix.Stat_t
	err = unix.Fstat(fd, &file)
	return file.Ino, os.NewSyscallError("fstat", err)
}

var pidfs struct {
	once   sync.Once
	usable bool
}

// hasPidfs reports whether each process's pidfd has an inode number of its own.
func hasPidfs() bool {
	// A 32-bit kernel may give one process several numbers. An old kernel is not even
	// asked, because Android before 12 answers pidfd_open with SIGSYS.
	if bits.UintSize < 64 || !kernelAtLeast(6, 9) {
		return false
	}
	fd, err := unix.PidfdOpen(os.Getpid(), 0)
	if err != nil {
		return false
	}
	defer unix.Close(fd)
	var filesystem unix.Statfs_t
	return unix.Fstatfs(fd, &filesystem) == nil && filesystem.Type == unix.PID_FS_MAGIC
}

func kernelAtLeast(major, minor int) bool {
	var system unix.Utsname
	_ = unix.Uname(&system) // it fails only for a bad address
	parts := strings.FieldsFunc(unix.ByteSliceToString(system.Release[:]), func(r rune) bool { return r < '0' || r > '9' })
	if len(parts) < 2 {
		return false
	}
	hasMajor, _ := strconv.Atoi(parts[0])
	hasMinor, _ := strconv.Atoi(parts[1])
	return hasMajor > major || hasMajor == major && hasMinor >= minor
}
