//go:build darwin || freebsd || openbsd || netbsd || model

package proc

import (
	"os"
	"time"

	"github.com/diewith/diewith/internal/sys/kernel"
)

const birthUnit = time.Microsecond

// datesByUptime says how the kernel dates a fork.
//
// FreeBSD and OpenBSD record the uptime, and add the boot time whenever they
// report it. The boot time moves when the clock is set, so a birth omits it.
//
// macOS and NetBSD record the wall clock and never revise it. Setting the clock
// therefore changes no birth, though it does skew the order and ages of
// processes born on either side of the step.
func datesByUptime() bool { return kernel.System == kernel.FreeBSD || kernel.System == kernel.OpenBSD }

// birthEpoch is the wall-clock time of birth 0, in microseconds since 1970.
func birthEpoch() (int64, error) {
	if !datesByUptime() {
		return 0, nil
	}
	boot, err := kernel.BootTime()
	return boot.UnixMicro(), os.NewSyscallError("sysctl kern.boottime", err)
}

func present() Birth {
	if datesByUptime() {
		return Birth(kernel.Uptime() / birthUnit)
	}
	return Birth(kernel.WallClock().UnixMicro())
}

// futureBirthAllowance allows for a wall clock that was set back since a birth.
func futureBirthAllowance() Birth {
	if datesByUptime() {
		return Birth(time.Second / birthUnit)
	}
	return Birth(366 * 24 * time.Hour / birthUnit)
}

// SameBirth reports whether two readings can be of one process.
func SameBirth(a, b Birth) bool {
	// OpenBSD adds the boot time in nanoseconds, and then truncates.
	return a == b || datesByUptime() && max(a, b)-min(a, b) == 1
}

// Now marks the present.
func Now() Mark {
	mark := Mark{birth: present()}
	// A process born next must not be dated before the mark.
	time.Sleep(kernel.ForkClockLag())
	return mark
}

// CreateTime converts a birth to the wall clock the way that psutil does.
func CreateTime(birth Birth) (time.Time, error) {
	epoch, err := birthEpoch()
	if err != nil {
		return time.Time{}, err
	}
	return time.UnixMicro(epoch + int64(birth)), nil
}
