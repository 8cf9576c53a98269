//go:build !linux || model

package proc

// SameStdin is always false, as only Linux can compare two processes' files.
func SameStdin(int, int) bool { return false }
