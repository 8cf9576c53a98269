package result

import (
	"cmp"
	"fmt"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/format/eventlog"
)

// StatusWriter writes to the descriptor through a queue, so that a reader which stalls
// or leaves delays nothing. The nil StatusWriter writes nothing.
type StatusWriter struct {
	lines    *eventlog.Logger
	finished bool
}

// CheckStatusFd says why fd cannot take the lines.
func CheckStatusFd(fd int) error {
	// A close-on-exec descriptor is the runtime's, not one that we were given.
	fdFlags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0)
	mode, _ := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0)
	if err != nil || fdFlags&unix.FD_CLOEXEC != 0 || mode&unix.O_ACCMODE == unix.O_RDONLY {
		return fmt.Errorf("--status-fd %d: that descriptor is not open for writing; pass diewith a pipe, a socket or a file, as in %[1]d>status.json", fd)
	}
	return nil
}

// OpenStatus returns a StatusWriter on fd, or nil if that is 0. No later child inherits fd.
func OpenStatus(fd int) *StatusWriter {
	if fd == 0 {
		return nil
	}
	unix.CloseOnExec(fd)
	return &StatusWriter{lines: eventlog.New(eventlog.Options{JSON: true}, fd)}
}

// Start says that the command is running.
func (w *StatusWriter) Start(pid int, run string) {
	if w != nil {
		w.lines.Log(eventlog.Entry{Event: "start", PID: pid, Fields: []eventlog.Field{eventlog.With("id", run)}})
		w.lines.Flush()
	}
}

// Skip notes that another process has written the last line.
func (w *StatusWriter) Skip() {
	if w != nil {
		w.finished = true
	}
}

// Finish writes the last line, unless that has been done.
func (w *StatusWriter) Finish(r *Result) {
	if w == nil || w.finished {
		return
	}
	w.finished = true
	defer w.lines.Flush()
	if r.Failure.Code != 0 {
		w.lines.Log(eventlog.Entry{
			Event: "error", Message: r.Failure.Text,
			Fields: []eventlog.Field{eventlog.With("errno", int(r.Failure.Errno)), eventlog.With("code", r.Failure.Code)},
		})
		return
	}
	fields := []eventlog.Field{eventlog.With("code", r.Status.Code()), eventlog.With("reason", string(cmp.Or(r.Cause.Reason, Command)))}
	if sig := r.Status.Signal(); sig != 0 {
		fields[0] = eventlog.With("signal", int(sig))
	}
	for i, names := range []Names{r.Ended, r.Killed, r.Left, r.Spared} {
		key := [...]string{"ended", "killed", "left", "spared"}[i]
		fields = append(fields, eventlog.With(key, names.First), eventlog.With(key+"_count", names.Count))
	}
	w.lines.Log(eventlog.Entry{Event: "done", PID: r.PID, Fields: append(fields, r.Peak.fields()...)})
}
