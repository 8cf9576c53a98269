//go:build darwin || freebsd || openbsd || netbsd || model

package usage

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/diewith/diewith/internal/sys/kernel"
	"github.com/diewith/diewith/internal/sys/proc"
)

// Check says why this system cannot measure memory, or returns nil.
func Check() error {
	if kernel.System != kernel.MacOS {
		// Resident sizes count shared pages many times over, and swap not at all.
		return fmt.Errorf("%s does not say how much memory a process holds: %w", kernel.System, errors.ErrUnsupported)
	}
	if _, err := readRusage(os.Getpid()); err != nil {
		return fmt.Errorf("cannot measure even this process, perhaps because of a sandbox: %w", err)
	}
	return proc.Check()
}

// Estimate is Held, which is cheap here.
func Estimate(pid int) uint64 { return Held(pid) }

// Held is the physical footprint: the memory that no file backs, compressed or not.
func Held(pid int) uint64 {
	used, _ := readRusage(pid)
	return used.footprint
}

// Share is the physical footprint on macOS, and elsewhere the resident size.
func Share(pid int) uint64 {
	if used, err := readRusage(pid); err == nil {
		return used.footprint
	}
	resident, _ := proc.Memory(pid)
	return resident
}

// CPU is the process's user and system time. Only macOS gives it.
func CPU(pid int) time.Duration {
	used, _ := readRusage(pid)
	// Unlike mach_timebase_info, this is right under Rosetta too.
	ticksPerSecond, err := sysctlNumber("hw.tbfrequency")
	if err != nil {
		return 0
	}
	return time.Duration(float64(used.ticks) / float64(ticksPerSecond) * float64(time.Second))
}

// Capacity is the machine's RAM.
func Capacity() (uint64, error) { return sysctlNumber("hw.memsize") }

// MachineLevel is unknown here.
func MachineLevel() Level { return Level{} }

type rusage struct{ ticks, footprint uint64 }

// readRusage is proc_pid_rusage, of xnu's bsd/kern/proc_info.c.
func readRusage(pid int) (rusage, error) {
	const callRusage, version = 9, 0
	var info [96]byte // struct rusage_info_v0; the call does not return its size
	if _, err := kernel.ProcInfo(callRusage, pid, version, 0, info[:]); err != nil {
		return rusage{}, os.NewSyscallError("proc_info", err)
	}
	at := func(offset int) uint64 { return binary.NativeEndian.Uint64(info[offset:]) }
	const userTime, systemTime, footprint, exitTime = 16, 24, 72, 88
	used := rusage{ticks: at(userTime) + at(systemTime)}
	if at(exitTime) == 0 { // a zombie keeps its last figures
		used.footprint = at(footprint)
	}
	return used, nil
}

func sysctlNumber(name string) (uint64, error) {
	data, err := kernel.Sysctl(name)
	if err == nil && (len(data) != 8 || binary.NativeEndian.Uint64(data) == 0) {
		err = errors.ErrUnsupported
	}
	if err != nil {
		return 0, os.NewSyscallError("sysctl "+name, err)
	}
	return binary.NativeEndian.Uint64(data), nil
}
