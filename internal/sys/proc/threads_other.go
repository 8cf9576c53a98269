//go:build !linux

package proc

// IsProcess is always true, as no thread has a PID of its own here.
func IsProcess(int) bool { return true }
