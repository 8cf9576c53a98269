package spawn

import "github.com/diewith/diewith/internal/sys/proc"

// candidates lists the descriptors that may be open.
func candidates() []int {
	if open, err := proc.NumberedEntries("/proc/self/fd"); err == nil {
		return open
	}
	return probeDescriptors()
}
