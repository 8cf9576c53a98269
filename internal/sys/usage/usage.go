// Package usage measures the memory and the work of processes, and the memory of
// the machine. The keeper and the library link it, so it parses /proc itself.
//
// There are three figures for a process's memory. [Held] is what ending it would
// give back, [Estimate] is a cheap upper bound on that, and [Share] is what people
// are used to seeing. On macOS all three are the physical footprint. Every figure
// is in bytes, and is 0 for a process that is gone or that cannot be read.
package usage

import (
	"time"

	"golang.org/x/sys/unix"
)

// Work is what a process has done since it started, and what it is doing now. Its
// figures only grow, and include those of the children that it has reaped, except
// for Dirtied on macOS.
type Work struct {
	// CPU is user and system time.
	CPU time.Duration
	// Reaped has no unit. It grows whenever the process reaps a child, however brief.
	Reaped uint64
	// Written is the bytes that write(2) and its kin have taken, in WriteCalls calls,
	// of which some may have failed. Only Linux gives them.
	Written, WriteCalls uint64
	// Dirtied is the bytes of files that it has given the kernel to store.
	Dirtied uint64
	// Running is set while it is on a processor, or waits for one or for a disk.
	Running bool
	// InSleepCall is set while its first thread is in sleep(3). Only Linux gives it.
	InSleepCall bool
}

// Level is how much of the whole machine is taken. It is cheap to read, so a rise
// in it can say when processes are worth measuring. A figure that the system does
// not give is 0.
type Level struct {
	// Memory is what no file backs, in RAM and in swap.
	Memory uint64
	// Tasks counts processes and threads.
	Tasks uint64
}

// Share is the figure that every command shows.
func Share(pid int) uint64 {
	share, _ := ShareAndResident(pid)
	return share
}

// OwnCPU is the processor time that this process has used. Unlike the clock, it does not
// count a busy machine against us.
func OwnCPU() time.Duration {
	var own unix.Rusage
	_ = unix.Getrusage(unix.RUSAGE_SELF, &own) // fails only for an unknown subject
	return time.Duration(own.Utime.Nano() + own.Stime.Nano())
}
