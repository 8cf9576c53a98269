package spawn

import (
	"math"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/proc"
)

// candidates lists the descriptors that may be open. It may first close
// inherited ones that are not to be kept.
func candidates(keep []int) []int {
	// The kernel hands out the lowest free number, so nothing of ours lies beyond
	// a wide gap. Closing all that does costs a tenth of listing /proc/self/fd.
	const gap = 16
	var open []int
	for fd, lastOpen := 0, 0; fd < 8*gap; fd++ {
		if _, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); err == nil {
			open, lastOpen = append(open, fd), fd
		} else if fd-lastOpen == gap {
			if !slices.ContainsFunc(keep, func(kept int) bool { return kept > fd }) && unix.CloseRange(uint(fd), math.MaxUint32, 0) == nil {
				return open
			}
		}
	}
	if open, err := proc.NumberedEntries("/proc/self/fd"); err == nil {
		return open
	}
	return probeDescriptors()
}
