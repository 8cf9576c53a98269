package proc

import (
	"math"
	"strings"
)

// MostArgs is how many bytes of a command line Args gives. A compiler's can have megabytes.
const MostArgs = 16 << 10

// Args returns the process's command line. One that is over MostArgs is cut short, and
// its last word then ends in "…".
func Args(pid int) ([]string, error) {
	args, err := readArgs(pid, MostArgs)
	room := MostArgs
	for i, arg := range args {
		if len(arg) >= room && arg != "" {
			return append(args[:i], strings.ToValidUTF8(arg[:max(room, 0)], "")+"…"), err
		}
		room -= len(arg) + 1
	}
	return args, err
}

// WholeLine joins all of the process's arguments with spaces, for matching against a pattern.
func WholeLine(pid int) (string, error) {
	args, err := readArgs(pid, math.MaxInt)
	return strings.TrimRight(strings.Join(args, " "), " "), err // a rewritten title is padded
}
