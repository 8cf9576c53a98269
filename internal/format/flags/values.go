package flags

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// noDeadline is the longest duration, which every wait takes for one without end.
const noDeadline time.Duration = math.MaxInt64

// Duration reads seconds, as in 2 or 2.5, or a number with a unit, as in 500ms
// or 1d12h.
func Duration(value string) (time.Duration, error) {
	spelled := strings.TrimSpace(value)
	if isNumber(spelled) {
		spelled += "s"
	}
	// time.ParseDuration has no unit for a day, but it adds up repeated units.
	if days, rest, found := strings.Cut(spelled, "d"); found && isNumber(days) {
		spelled = strings.Repeat(days+"h", 24) + rest
	}
	duration, err := time.ParseDuration(spelled)
	if err != nil || duration < 0 || duration == noDeadline {
		return 0, fmt.Errorf("%q is not a duration; use seconds such as 2 or 2.5, or a unit such as 500ms, 10m, 2h or 1d", value)
	}
	return duration, nil
}

func isNumber(text string) bool { return strings.Trim(text, "0123456789.") == "" }

// Grace reads a Duration, or "none" for no deadline.
func Grace(value string) (time.Duration, error) {
	if strings.EqualFold(strings.TrimSpace(value), "none") {
		return noDeadline, nil
	}
	duration, err := Duration(value)
	if err != nil {
		return 0, fmt.Errorf("%w, or none", err)
	}
	return duration, nil
}

// Number reads a whole number within bounds. what says what it stands for.
func Number(value, what string, least, most int) (int, error) {
	number, err := strconv.Atoi(strings.TrimSpace(value))
	if err != nil || number < least || number > most {
		return 0, fmt.Errorf("%q is not %s; use a whole number from %d to %d", value, what, least, most)
	}
	return number, nil
}

// PID reads a process ID.
func PID(value string) (int, error) { return Number(value, "a process ID", 1, math.MaxInt32) }

// EpochNanos reads seconds since the epoch, and gives nanoseconds.
func EpochNanos(value string) (int64, error) {
	seconds, err := strconv.ParseFloat(strings.TrimSpace(value), 64)
	// Written so that NaN fails too. The limit catches milliseconds.
	if err != nil || !(seconds >= 0 && seconds < math.MaxInt64/1e9-1) {
		return 0, fmt.Errorf("%q is not a time; use seconds since the epoch, such as 1767225600.25", value)
	}
	return max(int64(seconds*1e9), 1), nil // 0 would mean that none was given
}
