//go:build !linux || model

package proc

// ReadCounter returns the zero Counter, as only Linux tells.
func ReadCounter(Counter) Counter { return Counter{} }

func IsProcess(int) bool { return true }
