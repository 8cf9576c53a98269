package flags

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// Size reads an amount of memory, and gives bytes. Units are powers of 1024 however
// they are spelled, as Docker's are. whole is asked only for a percentage. A bare
// number is refused, since 512 is more often meant as megabytes than as bytes.
func Size(value string, whole func() (uint64, error)) (uint64, error) {
	spelled := strings.TrimSpace(value)
	unit := strings.TrimLeft(spelled, "0123456789.")
	number, err := strconv.ParseFloat(strings.TrimSuffix(spelled, unit), 64)
	scale := sizeOfUnit(unit)
	if err == nil && unit == "%" && number <= 100 {
		all, err := whole()
		if err != nil {
			return 0, fmt.Errorf("cannot tell what %s of the memory is: %w; give a size such as 2G", spelled, err)
		}
		scale = float64(all) / 100
	}
	if bytes := number * scale; err == nil && bytes >= 1 && bytes < math.MaxInt64/2 {
		return uint64(bytes), nil
	}
	return 0, fmt.Errorf("%q is not a size; use a number above 0 with a unit, such as 512M, 2G or 1.5GiB, or up to 100%% of the memory", value)
}

// sizeOfUnit gives the bytes in G, GB, Gi or GiB and their like, or 0.
func sizeOfUnit(unit string) float64 {
	if unit == "" {
		return 0
	}
	power := strings.IndexByte("KkMmGgTt", unit[0])
	if power < 0 || !slices.Contains([]string{"", "b", "i", "ib"}, strings.ToLower(unit[1:])) {
		return 0
	}
	return float64(uint64(1024) << (10 * (power / 2)))
}
