//go:build darwin || freebsd || openbsd || netbsd || model

package kernel

import (
	"encoding/binary"
	"fmt"
	"os"
	"slices"
)

// The types of descriptor, as macOS numbers them.
const (
	VnodeType  = 1
	SocketType = 2
	QueueType  = 5
	PipeType   = 6
)

// Descriptor is macOS's struct proc_fdinfo.
type Descriptor struct{ FD, Type int }

// Descriptors is proc_info's list of a process's descriptors, lowest first.
func Descriptors(pid int) (all []Descriptor, _ error) {
	const aboutProcess, listDescriptors, size = 2, 1, 8
	// A buffer that is too short cuts the list off, with no error.
	for room := 256 * size; ; room *= 8 {
		list := make([]byte, room)
		filled, err := ProcInfo(aboutProcess, pid, listDescriptors, 0, list)
		if filled == room {
			continue
		}
		for entry := range slices.Chunk(list[:filled-filled%size], size) {
			all = append(all, Descriptor{FD: int(binary.NativeEndian.Uint32(entry)), Type: int(binary.NativeEndian.Uint32(entry[4:]))})
		}
		return all, err
	}
}

// ProcInfoWhole is ProcInfo for a structure of a fixed size. It fills all of the answer, or fails.
func ProcInfoWhole(call, pid, flavor, arg int, answer []byte) error {
	size, err := ProcInfo(call, pid, flavor, arg, answer)
	if err == nil && size != len(answer) {
		return fmt.Errorf("proc_info returned %d bytes, not %d; this version of macOS is not supported", size, len(answer))
	}
	return os.NewSyscallError("proc_info", err)
}
