// Package result describes how a run ended. The log, the exit status and the
// library all read this one value.
package result

import (
	"os"
	"slices"
	"syscall"

	"github.com/diewith/diewith/internal/format/eventlog"
	"github.com/diewith/diewith/internal/sys/spawn"
)

// Reason says, for programs, why a stop began.
type Reason string

// The reasons. The zero value means that the tree ended by itself.
const (
	Launcher   Reason = "launcher"
	Watched    Reason = "watched-process"
	Descriptor Reason = "descriptor"
	Terminal   Reason = "terminal"
	Command    Reason = "command"
	Signal     Reason = "signal"
	Timeout    Reason = "timeout"
	Front      Reason = "front"
	Keeper     Reason = "keeper"
)

// Cause is why a stop began.
type Cause struct {
	Reason Reason
	// Text is a clause for people, and PID the process that it is about.
	Text string
	PID  int
}

// Status is how the command ended. The zero value means that it is not known.
type Status struct {
	Wait  syscall.WaitStatus
	Known bool
}

// Signal returns the signal that killed the command, or 0.
func (s Status) Signal() syscall.Signal {
	if s.Known && s.Wait.Signaled() {
		return s.Wait.Signal()
	}
	return 0
}

// Code returns the status as a shell gives it.
func (s Status) Code() int {
	switch {
	case !s.Known:
		return spawn.ExitFailure
	case s.Wait.Signaled():
		return 128 + int(s.Wait.Signal())
	}
	return s.Wait.ExitStatus()
}

// Result is how a run ended.
type Result struct {
	// Failure has a Code if the command was never started. The rest is then empty.
	Failure spawn.Failure
	// PID is the command's.
	PID    int
	Cause  Cause
	Status Status
	// Forwarded says that the signal that killed the command had been sent to diewith.
	Forwarded bool
	Aftermath
	Peak Peak
	// Empty says that nothing is left that should have been ended.
	Empty bool
}

// Unstarted logs why the command was not started, and returns that as a result.
// The line goes to stderr even if there is a log file.
func Unstarted(log *eventlog.Logger, err error) Result {
	for _, sink := range log.AndStderr() {
		sink.Logf(eventlog.Error, "error", os.Getpid(), "%v", err)
		sink.Flush()
	}
	return Result{Failure: spawn.FailureOf(err), Empty: true}
}

// Exit statuses for --fail-on-leak and --timeout. The second is timeout(1)'s.
const (
	ExitLeak    = 123
	ExitTimeout = 124
)

// Leaked reports whether the command exited and left processes that had to be ended.
func (r *Result) Leaked() bool { return r.Cause.Reason == Command && r.Ended.Count+r.Left.Count > 0 }

// Code returns the exit status, which is 0 for a command's status in okExits.
func (r *Result) Code(okExits []int) int {
	switch {
	case r.Failure.Code != 0:
		return r.Failure.Code
	case r.Status.Known && slices.Contains(okExits, r.Status.Code()):
		return 0
	}
	return r.Status.Code()
}

// The reasons of a run whose command itself passed a limit.
const (
	MaxMemory    Reason = "max-memory"
	MaxProcesses Reason = "max-processes"
)

// ExitLimit is the exit status of a run whose command passed a limit.
const ExitLimit = 122

// IsLimit reports whether the reason is one of those.
func (r Reason) IsLimit() bool { return r == MaxMemory || r == MaxProcesses }

// Peak is the most that a run with a limit was seen to hold. The zero value means
// that nobody looked.
type Peak struct {
	Processes uint64
	// Memory is in bytes. HasMemory is false where that cannot be measured.
	Memory    uint64
	HasMemory bool
}

func (p Peak) fields() (fields []eventlog.Field) {
	if p.HasMemory {
		fields = append(fields, eventlog.With("peak_memory_bytes", p.Memory))
	}
	if p.Processes > 0 {
		fields = append(fields, eventlog.With("peak_processes", p.Processes))
	}
	return fields
}

// Tell writes an event that comes between the first line and the last.
func (w *StatusWriter) Tell(event eventlog.Entry) {
	if w != nil {
		w.lines.Log(event)
	}
}
