//go:build !linux

package probe

import "syscall"

// Witness knows nothing on this system.
type Witness struct{}

// StartWitness returns nil, as it needs Linux.
func StartWitness() *Witness { return nil }

// Saw knows nothing.
func (*Witness) Saw(syscall.Signal) (sender int, saw bool) { return 0, false }

// Stop does nothing.
func (*Witness) Stop() {}

// Reaper returns 1, which adopts orphans unless FreeBSD's procctl says otherwise.
func Reaper() int { return 1 }
