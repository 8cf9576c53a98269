// Package bpf watches a process tree from inside the Linux kernel. It sees every
// fork, exec and exit at any depth, and who sent each fatal signal.
//
// It needs 64-bit little-endian Linux 5.8 or later with BTF, and either root or
// CAP_BPF with CAP_PERFMON. Where the platform falls short, errors match
// [errors.ErrUnsupported]; where privilege does, [os.ErrPermission].
//
// The package starts no goroutines and pins nothing, so the kernel unloads the
// programs when they are closed or the caller dies. To release the kernel's type
// information, each load ends with a garbage collection.
package bpf

import "github.com/diewith/diewith/internal/format/trace"

// Event is one step in the life of a process, never of a thread. Its fields are:
//
//	Kind        Kind            Fork, Exec or Exit
//	Time        time.Time
//	PID, PPID   int             the process (for Fork, the new one) and its present parent
//	Comm        string          the kernel's short name for it
//	Path        string          Exec: the file as the process named it, cut at 383 bytes
//	Lifetime    time.Duration   Exit: the time since its fork
//	Code        int             Exit: its status, when Signal is 0
//	Signal      syscall.Signal  Exit: what killed it, or 0
//	Cause       Cause           Exit: where Signal came from
//	SenderPID   int             Exit: the sender, when Cause is CauseProcess
//	SenderComm  string          Exit: the sender's short name
//
// PIDs are as the caller's PID namespace sees them, and 0 where it cannot. The
// strings are raw bytes that other processes chose; the String method escapes
// them. The Failed method reports an exit by a signal or with a non-zero code.
type Event = trace.Event

// Kind says what a process did.
type Kind = trace.Kind

// The kinds of event.
const (
	Fork = trace.Fork
	Exec = trace.Exec
	Exit = trace.Exit
)

// Cause says where a fatal signal came from.
type Cause = trace.Cause

// The causes of a fatal signal.
const (
	CauseUnknown = trace.CauseUnknown // no fatal signal, or one sent before tracing began
	CauseProcess = trace.CauseProcess // a process, in the tree or not
	CauseFault   = trace.CauseFault   // a bad memory access or instruction
	CauseOOM     = trace.CauseOOM     // the out-of-memory killer
	CauseKernel  = trace.CauseKernel  // a broken pipe, a terminal, a timer, a limit and the like
)

// Check returns nil if tracing works here, which it finds out by loading the
// programs. Otherwise the error is one line that says what is missing and how to
// grant it. The constructors fail with the same error.
func Check() error {
	tracer, err := TraceChildren()
	if err != nil {
		return err
	}
	return tracer.Close()
}

// Tracer delivers the events of one tree. One goroutine at a time may call Read;
// the other methods are safe from any goroutine.
type Tracer struct{ tracer *tracer }

// TraceChildren traces every process that the caller forks from now on, from any
// thread, and all of their descendants, orphans included. It does not trace the
// caller itself.
func TraceChildren() (*Tracer, error) {
	t, err := traceChildren()
	if err != nil {
		return nil, err
	}
	return &Tracer{t}, nil
}

// TraceTree traces pid, the descendants that it has and all future ones. If the
// caller is one of those descendants, its branch is left out. If pid is not a
// running process, the error matches [syscall.ESRCH].
func TraceTree(pid int) (*Tracer, error) {
	t, err := traceTree(pid)
	if err != nil {
		return nil, err
	}
	return &Tracer{t}, nil
}

// Read waits for the next event. Events come in batches, at most 50 ms late, and
// the tree never waits for its reader: see [Tracer.Lost].
//
// Read returns [io.EOF] after the last event from before [Tracer.Finish], and
// for [TraceTree] also after the last traced process has exited.
func (t *Tracer) Read() (Event, error) { return t.tracer.read() }

// Finish makes Read return what has happened so far, and then [io.EOF]. A
// process's exit event exists before its parent can reap it.
func (t *Tracer) Finish() { t.tracer.finish() }

// Lost counts the events dropped because the reader fell about 16,000 processes
// behind, or because 32,768 were running at once. A process dropped for the
// second reason counts once, and its branch is not traced. So does a tracepoint
// hit that the kernel skipped, whether or not it was the tree's. The count stops
// at Finish, and can still be read after Close.
func (t *Tracer) Lost() uint64 { return t.tracer.lost() }

// Close unloads the programs. Read then fails with [os.ErrClosed], even if it is
// already waiting.
func (t *Tracer) Close() error { return t.tracer.close() }

// ExitWatch is a hint that one of some processes has exited.
//
// The tracepoint fires while the process is still exiting, before it is a zombie
// and before its pidfd is readable, and it does not fire again. So after a hint
// that cannot be confirmed yet, keep checking on a timer. There is no hint for a
// process that began to exit before [WatchExit] returned.
type ExitWatch struct{ watch *exitWatch }

// WatchExit watches the processes, numbered as the caller's namespace sees them.
func WatchExit(pids ...int) (*ExitWatch, error) {
	w, err := watchExit(pids)
	if err != nil {
		return nil, err
	}
	return &ExitWatch{w}, nil
}

// Fd returns a descriptor that polls readable from a hint until the next Drain.
// It belongs to the watch.
func (w *ExitWatch) Fd() int { return w.watch.fd() }

// Drain discards the hints so far. Call it before checking on the processes.
func (w *ExitWatch) Drain() { w.watch.drain() }

// Close unloads the program. It must not overlap a call of another method.
func (w *ExitWatch) Close() error { return w.watch.close() }
