// Package limit keeps a run within its memory and its number of processes. When
// the run passes a limit, it ends the job that is to blame, or the run itself.
//
// It samples, so a run can be over a limit for a moment. Whom to end (choose.go)
// and when to sample (pace.go) are pure functions of what was measured.
package limit

import (
	"fmt"
	"strconv"

	"github.com/diewith/diewith/internal/end/result"
	"github.com/diewith/diewith/internal/format/text"
	"github.com/diewith/diewith/internal/sys/proc"
	"github.com/diewith/diewith/internal/sys/usage"
)

// Amount is how much some processes hold.
type Amount struct {
	// Memory is in bytes, as usage.Held counts them.
	Memory    uint64
	Processes uint64
}

// Limits is the most that a run may hold. A figure of 0 is no limit.
type Limits Amount

// Check says why this system cannot keep the limits, or returns nil.
func (l Limits) Check() error {
	for _, r := range resources {
		if r.of(Amount(l)) == 0 {
			continue
		}
		if err := r.measurable(); err != nil {
			return fmt.Errorf("--%s is unavailable: %w; drop it, and use the system's own limits, such as ulimit's", r.reason(), err)
		}
	}
	return nil
}

// passedBy reports whether an amount is over the limit on one resource.
func (l Limits) passedBy(held Amount, r resource) bool {
	most := r.of(Amount(l))
	return most != 0 && r.of(held) > most
}

// resource is one of the two figures of an Amount.
type resource uint8

const (
	processes resource = iota
	memory
)

var resources = [...]resource{processes, memory}

func (r resource) of(a Amount) uint64 {
	if r == memory {
		return a.Memory
	}
	return a.Processes
}

// reason is also the name of the flag.
func (r resource) reason() result.Reason {
	if r == memory {
		return result.MaxMemory
	}
	return result.MaxProcesses
}

func (r resource) measurable() error {
	if r == memory {
		return usage.Check()
	}
	return proc.Check()
}

// spell gives a figure as the flag takes it, and with its unit.
func (r resource) spell(figure uint64) (bare, withUnit string) {
	if r == memory {
		return text.Size(figure), text.Size(figure)
	}
	return strconv.FormatUint(figure, 10), text.Count(int(figure), "process")
}
