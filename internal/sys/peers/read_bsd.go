//go:build darwin || freebsd || openbsd || netbsd || model

package peers

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/sys/kernel"
	"github.com/diewith/diewith/internal/sys/proc"
)

// The calls of macOS's proc_info, and the flavours of aboutDescriptor.
const (
	aboutProcess, aboutDescriptor            = 2, 3
	flavourVnode, flavourSocket, flavourPipe = 1, 3, 6
)

const mostDescriptors = 1 << 24

func procInfo(call, pid, flavour, fd, room int) (xnuRecord, error) {
	if kernel.System != kernel.MacOS {
		return nil, Check()
	}
	answer := make([]byte, room)
	size, err := kernel.ProcInfo(call, pid, flavour, fd, answer)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrHidden, os.NewSyscallError("proc_info", err))
	}
	return answer[:min(size, room)], nil
}

func describe(pid, fd, flavour, size int) (xnuRecord, error) {
	answer, err := procInfo(aboutDescriptor, pid, flavour, fd, size)
	if err == nil && len(answer) != size {
		return nil, fmt.Errorf("proc_info returned %d bytes, not %d; this version of macOS is not supported", len(answer), size)
	}
	return answer, err
}

// descriptorsOf gives the type of each descriptor, lowest first up to a limit.
func descriptorsOf(pid, limit int) (map[int]int, error) {
	const listDescriptors = 1
	// A buffer that is too short cuts the list off, with no error.
	for room := min(limit, 256); ; room *= 4 {
		answer, err := procInfo(aboutProcess, pid, listDescriptors, 0, room*xnuDescriptorSize)
		if err != nil || len(answer) < room*xnuDescriptorSize || room >= limit {
			return answer.descriptors(), err
		}
	}
}

// Check says why this system cannot show descriptors, or returns nil.
func Check() error {
	if kernel.System != kernel.MacOS {
		return fmt.Errorf("reading other processes' pipes and sockets is an %w on %s; fstat(1) shows them", errors.ErrUnsupported, kernel.System)
	}
	if _, err := descriptorsOf(os.Getpid(), 1); err != nil {
		return fmt.Errorf("cannot examine even this process, perhaps because of a sandbox: %w", err)
	}
	return proc.Check()
}

// Inspector answers questions about sockets. The zero value is ready.
type Inspector struct{}

// StreamOf says what a descriptor refers to.
func StreamOf(pid, fd int) (Stream, error) {
	types, err := descriptorsOf(pid, fd+1)
	if err != nil {
		return Stream{}, err
	}
	d, err := readDescriptor(pid, fd, types[fd])
	return d.Near.Stream, err
}

// Descriptors lists a process's pipes, sockets and closed terminals, in order.
func (*Inspector) Descriptors(pid int) (all []Descriptor, _ error) {
	types, err := descriptorsOf(pid, mostDescriptors)
	for _, fd := range slices.Sorted(maps.Keys(types)) {
		// One that is hidden has been closed since.
		if d, err := readDescriptor(pid, fd, types[fd]); err != nil && !errors.Is(err, ErrHidden) {
			return nil, err
		} else if d.Near.Kind != Other {
			all = append(all, d)
		}
	}
	return all, err
}

func readDescriptor(pid, fd, descriptorType int) (d Descriptor, err error) {
	var record xnuRecord
	switch {
	case descriptorType == xnuPipe:
		if record, err = describe(pid, fd, flavourPipe, xnuPipeSize); err == nil {
			d = record.pipe(fd)
		}
	case descriptorType == xnuSocket:
		if record, err = describe(pid, fd, flavourSocket, xnuSocketSize); err == nil {
			d = record.socketDescriptor(fd)
		}
	case descriptorType == xnuVnode && fd <= stderr:
		// A terminal is revoked when its session ends, which leaves a dead vnode.
		if _, err := describe(pid, fd, flavourVnode, xnuVnodeSize); errors.Is(err, unix.ENOENT) {
			d = Descriptor{FD: fd, Near: End{Stream: Stream{Kind: ClosedTerminal}}, Inherited: true}
		}
	}
	return d, err
}

func (*Inspector) socketsOf(pid int) (sockets Sockets, _ error) {
	types, err := descriptorsOf(pid, mostDescriptors)
	for fd, descriptorType := range types {
		if descriptorType != xnuSocket {
			continue
		}
		record, err := describe(pid, fd, flavourSocket, xnuSocketSize)
		if errors.Is(err, ErrHidden) {
			continue // it has been closed since
		} else if err != nil {
			return nil, err
		}
		if s := record.socket(); s.Protocol != 0 {
			sockets = append(sockets, s)
		}
	}
	return sockets, err
}

// place has nothing to do, as every socket describes itself.
func (*Inspector) place(sockets Sockets, _ []int) Sockets { return sockets }

func (*Inspector) missingPeers() error { return nil }
