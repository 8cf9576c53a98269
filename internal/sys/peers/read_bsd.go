//go:build darwin || freebsd || openbsd || netbsd || model

package peers

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/sys/kernel"
	"github.com/diewith/diewith/internal/sys/proc"
)

// The flavours of macOS's proc_info call about a descriptor.
const flavourVnode, flavourSocket, flavourPipe = 1, 3, 6

func describe(pid, fd, flavour, size int) (xnuRecord, error) {
	const aboutDescriptor = 3
	answer := make(xnuRecord, size)
	err := kernel.ProcInfoWhole(aboutDescriptor, pid, flavour, fd, answer)
	return answer, hiddenBy(err)
}

func descriptorsOf(pid int) ([]kernel.Descriptor, error) {
	if kernel.System != kernel.MacOS {
		return nil, Check()
	}
	all, err := kernel.Descriptors(pid)
	return all, hiddenBy(os.NewSyscallError("proc_info", err))
}

// hiddenBy makes an ErrHidden of the kernel's refusal.
func hiddenBy(err error) error {
	if _, refused := errors.AsType[*os.SyscallError](err); refused {
		return fmt.Errorf("%w: %w", ErrHidden, err)
	}
	return err
}

// Check says why this system cannot show descriptors, or returns nil.
func Check() error {
	if kernel.System != kernel.MacOS {
		return fmt.Errorf("reading other processes' pipes and sockets is an %w on %s; fstat(1) shows them", errors.ErrUnsupported, kernel.System)
	}
	if _, err := descriptorsOf(os.Getpid()); err != nil {
		return fmt.Errorf("cannot examine even this process, perhaps because of a sandbox: %w", err)
	}
	return proc.Check()
}

// Inspector answers questions about sockets. The zero value is ready.
type Inspector struct{}

// StreamOf says what a descriptor refers to.
func StreamOf(pid, fd int) (Stream, error) {
	listed, err := descriptorsOf(pid)
	i := slices.IndexFunc(listed, func(d kernel.Descriptor) bool { return d.FD == fd })
	if err != nil || i < 0 {
		return Stream{}, err
	}
	d, err := readDescriptor(pid, fd, listed[i].Type)
	return d.Near.Stream, err
}

// Descriptors lists a process's descriptors in order, apart from those of the kind Other.
func (*Inspector) Descriptors(pid int) (all []Descriptor, _ error) {
	listed, err := descriptorsOf(pid)
	for _, entry := range listed {
		// ErrHidden here means that the descriptor has been closed since the listing.
		if d, err := readDescriptor(pid, entry.FD, entry.Type); err != nil && !errors.Is(err, ErrHidden) {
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
	case descriptorType == kernel.PipeType:
		if record, err = describe(pid, fd, flavourPipe, xnuPipeSize); err == nil {
			d = record.pipe(fd)
		}
	case descriptorType == kernel.SocketType:
		if record, err = describe(pid, fd, flavourSocket, xnuSocketSize); err == nil {
			d = record.socketDescriptor(fd)
		}
	case descriptorType == kernel.VnodeType && fd <= stderr:
		d = Descriptor{FD: fd, Inherited: true}
		vnode, err := describe(pid, fd, flavourVnode, xnuVnodeSize)
		if err == nil {
			d.Near.Kind = vnode.deviceKind()
		} else if errors.Is(err, unix.ENOENT) { // a terminal is revoked when its session ends
			d.Near.Kind = ClosedTerminal
		}
	}
	return d, err
}

func (*Inspector) socketsOf(pid int) (sockets Sockets, _ error) {
	listed, err := descriptorsOf(pid)
	for _, entry := range listed {
		if entry.Type != kernel.SocketType {
			continue
		}
		record, err := describe(pid, entry.FD, flavourSocket, xnuSocketSize)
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

// deviceKind reads a vnode_fdinfo. Any character device but /dev/null passes for a
// terminal, which errs on the side of keeping its holder.
func (r xnuRecord) deviceKind() Kind {
	const deviceAt, typeAt, characterDevice, nullDevice = 140, 160, 4, 3<<24 | 2
	switch {
	case r.u32(typeAt) != characterDevice:
		return Other
	case r.u32(deviceAt) == nullDevice:
		return Null
	}
	return Terminal
}
