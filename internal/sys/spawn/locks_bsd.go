//go:build !linux

package spawn

// mayBeLocked is always true, as a process cannot ask for its own locks here.
func mayBeLocked(int) bool { return true }
