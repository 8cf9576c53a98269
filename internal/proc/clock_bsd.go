//go:build darwin || freebsd || openbsd || netbsd

package proc

import "time"

const birthUnit = time.Microsecond

// SameBirth reports whether two readings can be of one process.
func SameBirth(a, b Birth) bool { return max(a, b)-min(a, b) <= birthRounding }

// Now marks the present.
func Now() Mark {
	mark := Mark{birth: present()}
	// A process born next must not be dated before the mark.
	time.Sleep(birthLag)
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
