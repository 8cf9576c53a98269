//go:build !model

package proc

import (
	"bytes"
	"errors"
	"strconv"

	"golang.org/x/sys/unix"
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

// isProcess is false for a thread's number too. Signal 0 sends nothing.
func isProcess(pid int) bool { return !errors.Is(unix.Tgkill(pid, pid, 0), unix.ESRCH) }
