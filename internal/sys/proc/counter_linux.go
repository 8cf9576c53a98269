//go:build !model

package proc

import (
	"bytes"
	"errors"
	"strconv"

	"golang.org/x/sys/unix"
)

// ReadCounter returns the present Counter. last, which may be zero, saves reading
// the count of forks while no PID has been handed out.
func ReadCounter(last Counter) Counter {
	newest := NewestPID()
	if newest == last.newest {
		return last
	}
	var buf [4096]byte
	stat, _ := readFile("/proc/stat", buf[:0])
	_, rest, _ := bytes.Cut(stat, []byte("\nprocesses "))
	count, _, _ := bytes.Cut(rest, []byte{'\n'})
	forks, _ := strconv.ParseUint(string(count), 10, 64)
	return Counter{newest: newest, forks: forks}
}

// IsProcess is false for a thread's number too. Signal 0 sends nothing.
func IsProcess(pid int) bool { return !errors.Is(unix.Tgkill(pid, pid, 0), unix.ESRCH) }
