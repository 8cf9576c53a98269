//go:build !model

package proc

// ReadFile appends a file of /proc or /sys to buf, in as few system calls as can be.
func ReadFile(path string, buf []byte) ([]byte, error) { return readFile(path, buf) }
