//go:build darwin || freebsd || openbsd || netbsd

package spawn

import (
	"os"
	"runtime"
	"strconv"
)

// candidates lists the descriptors that may be open.
func candidates() []int {
	// macOS's poll calls a device invalid, and only its /dev/fd is always true.
	if runtime.GOOS != "darwin" {
		return probeDescriptors()
	}
	dir, err := os.Open("/dev/fd")
	if err != nil {
		return append(probeDescriptors(), 0, 1)
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(-1)
	var open []int
	for _, name := range names {
		if fd, err := strconv.Atoi(name); err == nil {
			open = append(open, fd)
		}
	}
	return open
}

// mayBeLocked is always true, as a process cannot ask for its own locks here.
func mayBeLocked(int) bool { return true }
