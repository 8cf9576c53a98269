//go:build freebsd || openbsd

package proc

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// These kernels record the uptime at fork, and add the boot time whenever they
// report it. The boot time moves when the clock is set, so a birth omits it.
const (
	// birthRounding allows for OpenBSD adding in nanoseconds and then truncating.
	birthRounding        = 1
	futureBirthAllowance = Birth(time.Second / birthUnit)
)

// birthEpoch is the wall-clock time of birth 0, in microseconds since 1970.
func birthEpoch() (int64, error) {
	boot, err := unix.SysctlTimeval("kern.boottime")
	if err != nil {
		return 0, os.NewSyscallError("sysctl kern.boottime", err)
	}
	return boot.Nano() / int64(birthUnit), nil
}

func present() Birth {
	var uptime unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &uptime) // fails only for an unknown clock
	return Birth(uptime.Nano() / int64(birthUnit))
}
