//go:build !linux

package self

// ReserveThreads does nothing, as only Linux counts threads against the limit on processes.
func ReserveThreads() {}
