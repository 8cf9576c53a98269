// Package procstat parses Linux's /proc/PID/stat. It makes no system call, so that
// package proc and the kernel models below it can both use it.
package procstat

import (
	"bytes"
	"errors"
	"time"
)

// Tick is the unit of the file's times: USER_HZ is 100 on every port that Go has.
const Tick = 10 * time.Millisecond

// ErrMalformed says that a line is cut short, or has text in place of a number.
var ErrMalformed = errors.New("malformed line in /proc/PID/stat")

// Stat is one process's line. A field that the kernel withholds is 0.
type Stat struct {
	PID, PPID, PGID, SID int
	// Name is the kernel's short name for the process. It is untrusted text.
	Name string
	// State is the letter that ps shows, and describes the first thread alone.
	State   byte
	Threads int
	TTY     uint64
	// ForegroundGroup is the process group that its terminal gives input to.
	ForegroundGroup int
	// Start is counted from the boot.
	Start time.Duration
	// User and System are the processor time of all its threads.
	User, System time.Duration
	// ReapedCPU and ReapedFaults add up the processor time and the minor page faults
	// of the children that it has reaped.
	ReapedCPU    time.Duration
	ReapedFaults uint64
	// ResidentPages is approximate, and can be 0 for a small process.
	ResidentPages uint64
	// Pending and Ignored have bit N-1 set for signal N.
	Pending, Ignored uint64
	// These are addresses in the process's memory.
	StackStart, ArgsStart, EnvironStart, EnvironEnd uint64
	// WaitStatus is what wait will say of a zombie.
	WaitStatus uint32

	flags uint64
}

// Zombie reports whether every thread has exited.
func (s *Stat) Zombie() bool { return (s.State == 'Z' || s.State == 'X') && s.Threads <= 1 }

// Stopped reports whether job control or a debugger holds the process.
func (s *Stat) Stopped() bool { return s.State == 'T' || s.State == 't' }

// Foreground reports whether its terminal gives input to its process group.
func (s *Stat) Foreground() bool { return s.TTY != 0 && s.ForegroundGroup == s.PGID }

// Running reports whether the first thread is on a processor, or waits for one or for a disk.
func (s *Stat) Running() bool { return s.State == 'R' || s.State == 'D' }

// Forked reports whether the process has not called exec since its fork.
func (s *Stat) Forked() bool { return s.flags&0x40 != 0 } // PF_FORKNOEXEC

// Exiting reports whether the process's only thread is exiting, or dying of a signal.
func (s *Stat) Exiting() bool { return s.flags&0x404 != 0 && s.Threads <= 1 } // PF_EXITING, PF_SIGNALED

// Signalled reports whether a signal is ending the first thread.
func (s *Stat) Signalled() bool { return s.flags&0x400 != 0 } // PF_SIGNALED

// KernelThread reports whether the line describes a part of the kernel.
func (s *Stat) KernelThread() bool { return s.flags&0x200000 != 0 } // PF_KTHREAD

// Parse reads the file's one line.
func Parse(line []byte) (Stat, error) {
	// Fields are numbered as in proc_pid_stat(5). Older kernels have fewer.
	const firstNumber, lastNeeded, last = 4, 33, 52
	// The name may hold spaces and brackets; nothing after it does.
	open, end := bytes.IndexByte(line, '('), bytes.LastIndexByte(line, ')')
	if open < 2 || end < open || len(line) < end+len(") S 1") {
		return Stat{}, ErrMalformed
	}
	pid, valid := number(line[:open-1])
	var field [last + 1]uint64
	rest := bytes.TrimSuffix(line[end+len(") S "):], []byte{'\n'})
	for i := firstNumber; valid && i <= last && (len(rest) > 0 || i <= lastNeeded); i++ {
		var text []byte
		text, rest, _ = bytes.Cut(rest, []byte{' '})
		field[i], valid = number(text)
	}
	if !valid {
		return Stat{}, ErrMalformed
	}
	ticks := func(i int) time.Duration { return time.Duration(field[i]) * Tick }
	return Stat{
		PID: int(pid), Name: string(line[open+1 : end]), State: line[end+2],
		PPID: int(field[4]), PGID: int(field[5]), SID: int(field[6]), TTY: uint64(uint32(field[7])), ForegroundGroup: int(field[8]), flags: field[9],
		ReapedFaults: field[11], User: ticks(14), System: ticks(15), ReapedCPU: ticks(16) + ticks(17),
		Threads: int(field[20]), Start: ticks(22), ResidentPages: field[24], Pending: field[31], Ignored: field[33],
		StackStart: field[28], ArgsStart: field[48], EnvironStart: field[50], EnvironEnd: field[51], WaitStatus: uint32(field[52]),
	}, nil
}

// number reads a signed or an unsigned field. A negative one is in two's complement.
func number(text []byte) (n uint64, valid bool) {
	digits, negative := bytes.CutPrefix(text, []byte{'-'})
	for _, digit := range digits {
		if digit < '0' || digit > '9' {
			return 0, false
		}
		n = n*10 + uint64(digit-'0')
	}
	if negative {
		n = -n
	}
	return n, len(digits) > 0
}
