//go:build !model

package proc

import (
	"bytes"
	"strconv"
)

// ReadCounter returns the present Counter.
func ReadCounter() Counter {
	var buf [4096]byte
	stat, _ := readFile("/proc/stat", buf[:0])
	_, rest, _ := bytes.Cut(stat, []byte("\nprocesses "))
	count, _, _ := bytes.Cut(rest, []byte{'\n'})
	forks, _ := strconv.ParseUint(string(count), 10, 64)
	return Counter{newest: NewestPID(), forks: forks}
}
