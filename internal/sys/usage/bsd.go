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

// ShareAndResident gives the physical footprint on macOS, and elsewhere the resident size twice.
func ShareAndResident(pid int) (share, resident uint64) {
	resident, _ = proc.Memory(pid)
	if used, err := readRusage(pid); err == nil {
		return used.footprint, resident
	}
	return resident, resident
}

// CPU is the time that the process, and the children that it has reaped, have run.
// Only macOS gives it.
func CPU(pid int) time.Duration {
	used, _ := readRusage(pid)
	return used.CPU
}

// WorkOf reads a process's Work. Only macOS gives it, and not for another user's process.
func WorkOf(pid int) (Work, error) {
	used, err := readRusage(pid)
	if err != nil {
		return Work{}, err
	}
	activity, err := proc.ReadActivity(pid)
	used.Running = activity.Running
	return used.Work, err
}

// Capacity is the machine's RAM.
func Capacity() (uint64, error) { return sysctlNumber("hw.memsize") }

// MachineLevel is unknown here.
func MachineLevel() Level { return Level{} }

type rusage struct {
	Work
	footprint uint64
}

// readRusage is proc_pid_rusage, of xnu's bsd/kern/proc_info.c.
func readRusage(pid int) (rusage, error) {
	const callRusage, version = 9, 4
	var info [296]byte // struct rusage_info_v4; the call does not return its size
	if _, err := kernel.ProcInfo(callRusage, pid, version, 0, info[:]); err != nil {
		return rusage{}, os.NewSyscallError("proc_info", err)
	}
	at := func(offset int) uint64 { return binary.NativeEndian.Uint64(info[offset:]) }
	const (
		userTime, systemTime, footprint, exitTime     = 16, 24, 72, 88
		childUserTime, childSystemTime, childLifetime = 96, 104, 136
		diskWrites, logicalWrites                     = 152, 232
	)
	ticks := at(userTime) + at(systemTime) + at(childUserTime) + at(childSystemTime)
	used := rusage{Work: Work{CPU: durationOf(ticks), Reaped: at(childLifetime), Dirtied: at(diskWrites) + at(logicalWrites)}}
	if at(exitTime) == 0 { // a zombie keeps its last figures
		used.footprint = at(footprint)
	}
	return used, nil
}

// durationOf converts ticks of the hardware's timer. It gives 0 if their rate is hidden.
func durationOf(ticks uint64) time.Duration {
	// Unlike mach_timebase_info, this is right under Rosetta too.
	ticksPerSecond, err := sysctlNumber("hw.tbfrequency")
	if err != nil {
		return 0
	}
	return time.Duration(float64(ticks) / float64(ticksPerSecond) * float64(time.Second))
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
