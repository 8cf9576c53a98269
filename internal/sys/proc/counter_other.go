//go:build !linux || model

package proc

// ReadCounter returns the zero Counter, as only Linux tells.
func ReadCounter(Counter) Counter { return Counter{} }

// IsProcess is always true, as no thread has a PID of its own here.
func IsProcess(int) bool { return true }
