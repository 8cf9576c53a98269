package spawn

import "github.com/diewith/diewith/internal/proc"

func openDescriptors() []int {
	if open, err := proc.NumberedEntries("/proc/self/fd"); err == nil {
		return open
	}
	return probeDescriptors()
}
