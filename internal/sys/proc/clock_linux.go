//go:build !model

package proc

import (
	"bytes"
	"fmt"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/sys/proc/procstat"
)

const birthUnit = procstat.Tick

// SameBirth reports whether two readings can be of one process.
func SameBirth(a, b Birth) bool { return a == b }

// Now marks the present.
func Now() Mark {
	// The PID comes first: a process born between the two reads then counts
	// as new, and no older one ever does.
	lastPID := NewestPID()
	return Mark{birth: present(), lastPID: lastPID}
}

// NewestPID returns the PID that was handed out last, or 0 if that is unknown.
func NewestPID() int {
	var buf [96]byte
	loadavg, _ := ReadFile("/proc/loadavg", buf[:0])
	pid, _ := strconv.Atoi(string(bytes.TrimSpace(loadavg[bytes.LastIndexByte(loadavg, ' ')+1:])))
	return pid
}

func present() Birth { return Birth(sinceBoot() / birthUnit) }

// CreateTime converts a birth to the wall clock the way that psutil does.
func CreateTime(birth Birth) (time.Time, error) {
	// This is btime of /proc/stat, which drops the fraction too.
	boot := time.Now().Add(-sinceBoot()).Truncate(time.Second)
	return boot.Add(time.Duration(birth) * birthUnit), nil
}

// Boot names this boot of the machine.
func Boot() (string, error) {
	var buf [64]byte
	id, err := ReadFile("/proc/sys/kernel/random/boot_id", buf[:0])
	if err != nil {
		return "", fmt.Errorf("read the boot ID: %w", err)
	}
	return string(bytes.TrimSpace(id)), nil
}

func sinceBoot() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &now) // fails only for an unknown clock
	return time.Duration(now.Nano())
}
