//go:build !model

package usage

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/sys/proc"
	"github.com/diewith/diewith/internal/sys/proc/procstat"
)

// Check says why this system cannot measure memory, or returns nil.
func Check() error {
	if err := proc.Check(); err != nil {
		return err
	}
	if Estimate(os.Getpid()) == 0 {
		return fmt.Errorf("/proc does not show the memory of processes: %w", errors.ErrUnsupported)
	}
	return nil
}

// Estimate is never much less than Held, but counts a page that is shared once
// for each process. Its cost does not grow with the process, and it never waits.
func Estimate(pid int) uint64 {
	var buf [2048]byte
	_, status := statusOf(pid, buf[:0])
	if !has(status, "RssAnon:") { // before Linux 4.5, and in gVisor
		return sum(status, "VmRSS:", "VmSwap:")
	}
	return sum(status, "RssAnon:", "RssShmem:", "VmSwap:")
}

// Held is what ending the process would give back, swap included. A page that is
// shared is divided among those who share it, and pages of files do not count.
// It takes some milliseconds for each gigabyte, and waits for a process that is
// stuck in the kernel with its memory locked.
func Held(pid int) uint64 {
	// stat is read before the memory. A child of vfork may exec at any moment, but cannot go back.
	stat, _ := proc.ReadStat(pid)
	if stat.Forked() && sameMemory(pid, stat.PPID) {
		return 0
	}
	held, err := heldIn(statusOf(pid, nil))
	if !errors.Is(err, os.ErrPermission) {
		return held
	}
	// The process is another user's, or forbids debugging. All that is certain to be
	// its own is what it has beyond the parent that it is a copy of.
	held = Estimate(pid)
	if stat.Forked() {
		held -= min(held, Estimate(stat.PPID))
	}
	return held
}

// ShareAndResident gives the proportional set size, which adds up rightly over processes
// that share pages, and the resident size. Where the first is hidden, it gives the second twice.
func ShareAndResident(pid int) (share, resident uint64) {
	var buf [2048]byte
	rollup, err := proc.ReadFile(proc.Path(pid, "smaps_rollup"), buf[:0])
	if err != nil || len(rollup) == 0 {
		dir, status := statusOf(pid, nil)
		if rollup, err = proc.ReadFile(dir+"smaps_rollup", buf[:0]); err != nil {
			return sum(status, "VmRSS:"), sum(status, "VmRSS:")
		}
	}
	return sum(rollup, "Pss:"), sum(rollup, "Rss:")
}

// CPU is the time that the process, and the children that it has reaped, have run.
func CPU(pid int) time.Duration {
	stat, err := proc.ReadStat(pid)
	if err != nil {
		return 0
	}
	return cpuOf(stat)
}

// cpuOf prefers the process's clock, which counts nanoseconds, to stat's hundredths of a second.
func cpuOf(stat procstat.Stat) time.Duration {
	const scheduledTime = 2 // CPUCLOCK_SCHED, as in clock_getcpuclockid(3)
	var reading unix.Timespec
	_ = unix.ClockGettime(^int32(stat.PID)<<3|scheduledTime, &reading) // gVisor has no such clock
	return max(time.Duration(reading.Nano()), stat.User+stat.System) + stat.ReapedCPU
}

// WorkOf reads a process's Work. It fails for another user's process.
func WorkOf(pid int) (Work, error) {
	stat, err := proc.ReadStat(pid)
	if err != nil {
		return Work{}, err
	}
	var buf [256]byte
	channel, _ := proc.ReadFile(proc.Path(pid, "wchan"), buf[:0]) // the kernel function that it waits in
	inSleepCall := bytes.Contains(channel, []byte("nanosleep"))
	io, err := proc.ReadFile(proc.Path(pid, "io"), buf[:0])
	return Work{
		CPU: cpuOf(stat), Reaped: stat.ReapedFaults, Running: stat.Running(), InSleepCall: inSleepCall,
		Written: number(io, "wchar:"), WriteCalls: number(io, "syscw:"), Dirtied: number(io, "write_bytes:"),
	}, err
}

// statusOf returns the directory that describes a process's memory, and the status
// file in it. A first thread that has exited has no memory; the others do.
func statusOf(pid int, buf []byte) (dir string, status []byte) {
	status, _ = proc.ReadFile(proc.Path(pid, "status"), buf)
	if !has(status, "VmRSS:") && number(status, "Threads:") > 1 {
		pid = proc.LiveThread(pid)
		status, _ = proc.ReadFile(proc.Path(pid, "status"), buf)
	}
	return proc.Path(pid, ""), status
}

// sameMemory reports whether a child runs in its parent's address space, as it does
// between vfork and exec. /proc then shows all of that memory under both.
func sameMemory(child, parent int) bool {
	const addressSpace = 1 // KCMP_VM
	if order, _, errno := unix.Syscall(unix.SYS_KCMP, uintptr(child), uintptr(parent), addressSpace); errno == 0 {
		return order == 0
	}
	return lookAlike(child, parent) // containers commonly refuse kcmp
}

// lookAlike guesses that two processes share their memory if they have the same pages of files mapped.
// After a true fork, the child has to map those pages afresh.
func lookAlike(child, parent int) bool {
	_, ours := statusOf(child, nil)
	_, theirs := statusOf(parent, nil)
	return has(ours, "RssFile:") && number(ours, "RssFile:") == number(theirs, "RssFile:") && number(ours, "VmLib:") == number(theirs, "VmLib:")
}
