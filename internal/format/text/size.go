package text

import (
	"strconv"
	"strings"
)

// Size gives bytes as --max-memory takes them, such as 512M or 8.03G. It keeps two
// decimals, so that a figure just over a limit seldom reads as equal to it.
func Size(bytes uint64) string {
	size, units := float64(bytes)/1024, "KMGT"
	for size >= 1024 && len(units) > 1 {
		size, units = size/1024, units[1:]
	}
	return strings.TrimSuffix(strings.TrimRight(strconv.FormatFloat(size, 'f', 2, 64), "0"), ".") + units[:1]
}
