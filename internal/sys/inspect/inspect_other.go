//go:build !linux && !darwin

package inspect

import (
	"errors"
	"runtime"

	"github.com/diewith/diewith/internal/sys/proc"
)

// Check says that this system cannot show descriptors and CPU time.
func Check() error {
	return errors.New("diewith cannot read other processes' pipes and sockets on " + runtime.GOOS + "; fstat(1) shows them")
}

// Inspector has nothing to read on this system.
type Inspector struct{}

// StreamOf is not supported on this system.
func StreamOf(int, int) (Stream, error) { return Stream{}, Check() }

// PeerGone is not supported on this system.
func (*Inspector) PeerGone(int, int, Stream) (bool, error) { return false, Check() }

// PortOwners is not supported on this system.
func (*Inspector) PortOwners(int) (users []int, known bool, _ error) { return nil, false, Check() }

func (*Inspector) socketsOf(int) (Sockets, error) { return nil, Check() }

func (*Inspector) place(sockets Sockets, _ []int) Sockets { return sockets }

func usageOf(pid int) Usage {
	memory, _ := proc.Memory(pid)
	return Usage{Memory: memory}
}

// Directory is always "" on this system.
func Directory(int) string { return "" }

// IgnoresHangup is always false on this system.
func IgnoresHangup(int) bool { return false }

// ManagesServices is always false on this system.
func ManagesServices(int) bool { return false }

// ServiceOf finds no service on this system.
func ServiceOf(int) Service { return Service{} }
