package self

import (
	"fmt"
	"math"
	"time"

	"golang.org/x/sys/unix"
)

// How many descriptors must be free at the start, with the runtime's own.
const (
	// RunDescriptors is for a front that starts a keeper.
	RunDescriptors = 9
	// LoneDescriptors is for a stand-in or a guard.
	LoneDescriptors = 6
)

// ReserveDescriptors fails unless the needed descriptors are free; use no timer then.
// The runtime opens its own for its first timer, and aborts if it cannot. So if few
// would be left beside one for each watched process, it is made to open them now.
func ReserveDescriptors(needed, watched int) error {
	plenty := 32 + watched
	limit := unix.Rlimit{Cur: math.MaxInt32}
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &limit)
	free := 0
	// The highest numbers are the last to be taken.
	for fd := min(limit.Cur, math.MaxInt32); fd > 0 && free < plenty; fd-- {
		if _, err := unix.FcntlInt(uintptr(fd-1), unix.F_GETFD, 0); err != nil {
			free++
		}
	}
	if free < needed {
		return fmt.Errorf("too many open files: diewith needs %d more than the limit of %d allows; raise it, "+
			"or set it inside instead, as in: diewith -- sh -c 'ulimit -n %[2]d; exec COMMAND'", needed-free, limit.Cur)
	}
	if free < plenty {
		time.AfterFunc(time.Hour, func() {}).Stop()
	}
	return nil
}
