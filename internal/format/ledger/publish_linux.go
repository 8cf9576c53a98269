package ledger

import (
	"strconv"

	"golang.org/x/sys/unix"
)

// publishUnnamed writes a file that has no name until it is whole, so that a
// writer which is killed leaves nothing. Not every file system can.
func publishUnnamed(dir int, name string, data []byte) bool {
	fd, err := unix.Openat(dir, ".", unix.O_TMPFILE|unix.O_WRONLY|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return false
	}
	defer unix.Close(fd)
	if n, _ := unix.Write(fd, data); n != len(data) {
		return false
	}
	// Before Linux 6.10 the first form needs privilege.
	return unix.Linkat(fd, "", dir, name, unix.AT_EMPTY_PATH) == nil ||
		unix.Linkat(unix.AT_FDCWD, "/proc/self/fd/"+strconv.Itoa(fd), dir, name, unix.AT_SYMLINK_FOLLOW) == nil
}
