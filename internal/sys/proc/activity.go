package proc

import "syscall"

// Activity is what a process is doing, and what it would do with a signal.
type Activity struct {
	// Ignored and Handled have bit N-1 set for signal N. A signal is handled if
	// the process lives on after it without ignoring it.
	Ignored, Handled uint64
	// Running is set while it is on a processor, or waits for one or for a disk.
	Running bool
	// Exiting is set once it will run no more code of its own.
	Exiting bool
	// DumpingCore is set while it writes a core file. Only Linux tells.
	DumpingCore bool
	// Forked says that it has not called exec since its fork. Only Linux and macOS tell.
	Forked bool
}

// Ignores reports whether the process discards sig.
func (a Activity) Ignores(sig syscall.Signal) bool { return a.Ignored>>(sig-1)&1 != 0 }

// Handles reports whether a process that has been sent sig is acting on it.
func (a Activity) Handles(sig syscall.Signal) bool { return a.Handled>>(sig-1)&1 != 0 }

// PipeID names a pipe, a FIFO or one end of a socket. A pipe's two ends share it.
type PipeID struct{ Device, Inode uint64 }

// Pipe is a process's descriptor of a pipe, a FIFO or a socket.
type Pipe struct {
	FD                    int
	ID                    PipeID
	Reads, Writes, Socket bool
}

// Streams is what a process's descriptors show. It is zero if we may not look.
type Streams struct {
	Pipes []Pipe
	// StdinClosed is true of a filter that has finished its input, and of any process that is exiting.
	StdinClosed bool
}
