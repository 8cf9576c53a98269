//go:build darwin || netbsd

package proc

import "time"

// These kernels record the wall clock at fork and never revise it. Setting the
// clock therefore changes no birth, though it does skew the order and ages of
// processes born on either side of the step.
const (
	birthRounding = 0
	// futureBirthAllowance allows for the clock being set back since a birth.
	futureBirthAllowance = Birth(366 * 24 * time.Hour / birthUnit)
)

// birthEpoch is the wall-clock time of birth 0, in microseconds since 1970.
func birthEpoch() (int64, error) { return 0, nil }

func present() Birth { return Birth(time.Now().UnixMicro()) }
