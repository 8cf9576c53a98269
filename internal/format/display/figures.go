package display

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Numbers joins numbers.
func Numbers(numbers []int, separator string) string {
	words := make([]string, len(numbers))
	for i, number := range numbers {
		words[i] = strconv.Itoa(number)
	}
	return strings.Join(words, separator)
}

// Seconds is Age for a number of seconds.
func Seconds(seconds float64) string {
	return Age(time.Duration(seconds * float64(time.Second)))
}

// CPU keeps tenths, which tell a server that is used from an idle one.
func CPU(seconds float64) string {
	if seconds < 60 {
		return fmt.Sprintf("%.1fs", seconds)
	}
	return Seconds(seconds)
}

// Age gives a time in its two largest units.
func Age(age time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case age >= day:
		return fmt.Sprintf("%dd%dh", age/day, age%day/time.Hour)
	case age >= time.Hour:
		return strings.TrimSuffix(age.Truncate(time.Minute).String(), "0s")
	}
	return age.Truncate(time.Second).String()
}

// Bytes gives a size in megabytes or gigabytes.
func Bytes(bytes uint64) string {
	if bytes >= 1<<30 {
		return fmt.Sprintf("%.1fG", float64(bytes)/(1<<30))
	}
	return fmt.Sprintf("%.1fM", float64(bytes)/(1<<20))
}
