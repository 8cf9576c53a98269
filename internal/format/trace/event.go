// Package trace describes what happens in a process tree: one event at a time,
// and in summary. It does not know where the events come from.
package trace

import (
	"strconv"
	"syscall"
	"time"
)

// Kind says what a process did.
type Kind uint8

// The kinds of event. The eBPF programs use the same numbers.
const (
	Fork Kind = iota + 1
	Exec
	Exit
)

// String returns "fork", "exec" or "exit".
func (k Kind) String() string {
	switch k {
	case Fork:
		return "fork"
	case Exec:
		return "exec"
	case Exit:
		return "exit"
	}
	return "unknown"
}

// Cause says where a fatal signal came from.
type Cause uint8

// The causes of a fatal signal. The eBPF programs use the same numbers.
const (
	// CauseUnknown means no fatal signal, or one that was not seen being sent.
	CauseUnknown Cause = iota
	// CauseProcess means a process, which may be the victim itself.
	CauseProcess
	// CauseFault means a bad memory access or instruction.
	CauseFault
	// CauseOOM means the kernel's out-of-memory killer.
	CauseOOM
	// CauseKernel means the kernel for any other reason, such as a broken
	// pipe, a terminal, a timer or a resource limit.
	CauseKernel
)

// String returns "process", "fault", "oom", "kernel" or "unknown".
func (c Cause) String() string {
	switch c {
	case CauseProcess:
		return "process"
	case CauseFault:
		return "fault"
	case CauseOOM:
		return "oom"
	case CauseKernel:
		return "kernel"
	default:
		return "unknown"
	}
}

// Event is one step in the life of a process. PIDs are as the observer's PID
// namespace sees them, and 0 where it cannot. Comm, Path and SenderComm are raw
// bytes that other processes chose: pass them through [Escape] to print them.
type Event struct {
	Kind Kind
	Time time.Time
	// PID is the process; for Fork, the new one.
	PID int
	// PPID is its parent at the time, which changes if it is orphaned.
	PPID int
	// Comm is the kernel's short name for it; "" where that is unknown.
	Comm string

	// Path is the file of an Exec, as the process named it.
	Path string

	// Lifetime is the time from fork to Exit; 0 where that is unknown.
	Lifetime time.Duration
	// Code is the status of an Exit whose Signal is 0.
	Code int
	// Signal is what killed the process, or 0.
	Signal syscall.Signal
	// Cause says where Signal came from.
	Cause Cause
	// SenderPID and SenderComm are set when Cause is CauseProcess.
	SenderPID  int
	SenderComm string
}

// Failed reports whether the event is an exit by a signal or with a non-zero code.
func (e Event) Failed() bool {
	return e.Kind == Exit && (e.Code != 0 || e.Signal != 0)
}

// String renders the event as one line of key=value pairs that is safe to
// print. It leaves out Time, which a log adds in its own way.
func (e Event) String() string {
	line := e.Kind.String() + " pid=" + strconv.Itoa(e.PID) + " ppid=" + strconv.Itoa(e.PPID)
	if e.Comm != "" {
		line += " comm=" + Escape(e.Comm)
	}
	if e.Kind == Exec {
		return line + " path=" + Escape(e.Path)
	}
	if e.Kind != Exit {
		return line
	}
	if e.Lifetime > 0 {
		line += " lifetime=" + formatLifetime(e.Lifetime)
	}
	if e.Signal == 0 {
		return line + " code=" + strconv.Itoa(e.Code)
	}
	line += " signal=" + SignalName(e.Signal)
	switch e.Cause {
	case CauseUnknown:
		return line
	case CauseProcess:
		return line + " sender_pid=" + strconv.Itoa(e.SenderPID) + " sender_comm=" + Escape(e.SenderComm)
	default:
		return line + " cause=" + e.Cause.String()
	}
}
