package bpf

import (
	"os"
	"runtime"
	"unsafe"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"
)

// These make by hand the three calls that we would want ebpf/link for. Its
// initialisers would cost every run, traced or not, a dozen pages of memory.

// attachRawTracepoint returns a descriptor that holds the program in place.
func attachRawTracepoint(program *ebpf.Program, tracepoint string) (*os.File, error) {
	name, err := unix.BytePtrFromString(tracepoint)
	if err != nil {
		return nil, err
	}
	// The name is a 64-bit field, as is a pointer on every supported machine.
	attr := struct {
		name       *byte
		program, _ uint32
	}{name: name, program: uint32(program.FD())}
	defer runtime.KeepAlive(program)
	return create(unix.BPF_RAW_TRACEPOINT_OPEN, &attr)
}

// openIterator returns the output of one run of an iterator program.
func openIterator(program *ebpf.Program) (*os.File, error) {
	defer runtime.KeepAlive(program)
	link, err := create(unix.BPF_LINK_CREATE, &struct{ program, _, attachType, _ uint32 }{
		program: uint32(program.FD()), attachType: unix.BPF_TRACE_ITER,
	})
	if err != nil {
		return nil, err
	}
	defer link.Close()
	return create(unix.BPF_ITER_CREATE, &struct{ link, _ uint32 }{link: uint32(link.Fd())})
}

// create makes a bpf(2) call that returns a descriptor. attr is the start of
// that command's member of union bpf_attr.
func create[T any](command uintptr, attr *T) (*os.File, error) {
	fd, _, errno := unix.Syscall(unix.SYS_BPF, command, uintptr(unsafe.Pointer(attr)), unsafe.Sizeof(*attr))
	if errno != 0 {
		return nil, os.NewSyscallError("bpf", errno)
	}
	return os.NewFile(fd, "bpf"), nil
}
