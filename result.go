package diewith

import "syscall"

// Result is how a run ended.
type Result struct {
	// Code is the command's exit status, or -1 if Signal killed it or nothing is
	// known: the process was adopted, or both watchers were killed.
	Code   int
	Signal syscall.Signal
	// Reason says why the run ended: "command" if that exited, "signal" after a
	// stop, and "front" or "keeper" if that watcher was killed. It is
	// "max-memory" or "max-processes" if the command itself passed a limit, whatever
	// Code it then exited with. More may be added.
	Reason string
	// Ended names the processes that had a signal, and Killed those of them that
	// needed SIGKILL. Left could not be ended, and Spared matched a rule. Each list
	// has at most ten entries, such as "node (4230)".
	Ended, Killed, Left, Spared []string
	// PeakMemory, in bytes, and PeakProcesses are the most that the run was seen to
	// hold. They are 0 unless it had a limit.
	PeakMemory    uint64 `json:"peak_memory_bytes,omitempty"`
	PeakProcesses uint64 `json:"peak_processes,omitempty"`
}
