package diewith

import "syscall"

// Result is how a run ended.
type Result struct {
	// Code is the command's exit status, or -1 if Signal killed it or nothing is
	// known: the process was adopted, or both watchers were killed.
	Code   int
	Signal syscall.Signal
	// Reason says why the run ended. It is one of the Reason constants, to which more
	// may be added, or "" if nothing is known.
	Reason string
	// Ended names the processes that had a signal, and Killed those of them that
	// needed SIGKILL. Left could not be ended, and Spared were left on purpose. Each
	// list has at most ten entries, such as "node (4230)".
	Ended, Killed, Left, Spared []string
	// PeakMemory, in bytes, and PeakProcesses are the most that the run was seen to
	// hold. They are 0 unless it had a limit.
	PeakMemory    uint64 `json:"peak_memory_bytes,omitempty"`
	PeakProcesses uint64 `json:"peak_processes,omitempty"`
}

// The values of [Result.Reason].
const (
	// ReasonCommand says that the command exited.
	ReasonCommand = "command"
	// ReasonSignal says that the run was stopped, or its watcher got SIGTERM or SIGINT.
	ReasonSignal = "signal"
	// ReasonTimeout says that [Options.Timeout] ran out.
	ReasonTimeout = "timeout"
	// ReasonMaxMemory and ReasonMaxProcesses say that the command itself passed that
	// limit, whatever Code it then exited with.
	ReasonMaxMemory    = "max-memory"
	ReasonMaxProcesses = "max-processes"
	// ReasonFront and ReasonKeeper say that one of the two watching processes was
	// killed. The front is cmd.Process, and the keeper is its child.
	ReasonFront  = "front"
	ReasonKeeper = "keeper"
)
