package proxy

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/end/tree"
	"github.com/diewith/diewith/internal/run/plan"
	"github.com/diewith/diewith/internal/sys/proc"
	"github.com/diewith/diewith/internal/sys/signals"
	"github.com/diewith/diewith/internal/sys/spawn"
)

// serverRun is one start of the server, as an ordinary run. It is stopped by closing its input: the server
// gets EOF, and if it stays, the run's own stop follows.
type serverRun struct {
	front *tree.Child
	// inOurGroup says that a terminal's signals reach it without us.
	inOurGroup bool
	// These are our ends of its stdin, its stdout and its --status-fd, or -1.
	input, output, status int

	// unread is the start of a status line, and told what the lines have said.
	unread []byte
	told   struct {
		ID, Message string
		Signal      syscall.Signal
	}
}

func startServer(request plan.Request, environment []string) (_ *serverRun, err error) {
	// The status pipe comes first, as ForkExec may use the numbers above its files.
	status, input, output := [2]int{-1, -1}, [2]int{-1, -1}, [2]int{-1, -1}
	err = cmp.Or(unix.Pipe(status[:]), unix.Pipe(input[:]), unix.Pipe(output[:]))
	r := &serverRun{status: status[0], input: input[1], output: output[0]}
	for _, fd := range []int{r.status, r.input, r.output} {
		unix.CloseOnExec(fd)
		_ = unix.SetNonblock(fd, true) // it fails only if the pipe did
	}
	for _, theirs := range []*int{&status[1], &input[0], &output[1]} {
		unix.CloseOnExec(*theirs)
		defer closeOnce(theirs)
	}
	spawn.Inheritable(status[1])
	request.StatusFd, request.WatchFd, request.Reraise = status[1], unix.Stdin, false

	// A host that gives a server a group of its own may signal that group, and we
	// pass signals on. In any other group, the server keeps the host's terminal.
	session, _ := proc.Session(0)
	group, _ := proc.Group(0)
	attr := &syscall.SysProcAttr{Setsid: session == os.Getpid(), Setpgid: group == os.Getpid() && session != os.Getpid()}
	r.inOurGroup = group != os.Getpid()

	executable, pid := "", 0
	if err == nil {
		executable, err = proc.Executable()
	}
	if err == nil {
		pid, err = syscall.ForkExec(executable, plan.Reexec{Request: request}.Args(),
			&syscall.ProcAttr{Env: environment, Files: []uintptr{uintptr(input[0]), uintptr(output[1]), 2}, Sys: attr})
	}
	if err != nil {
		r.close()
		return nil, fmt.Errorf("cannot start a run: %w; check the limits on processes and open files", err)
	}
	r.front = tree.SpawnedPID(pid)
	return r, nil
}

func (r *serverRun) close() {
	closeOnce(&r.input)
	closeOnce(&r.output)
	closeOnce(&r.status)
}

// signal does nothing on a nil serverRun.
func (r *serverRun) signal(sig syscall.Signal) {
	if r != nil && !r.front.Exited() {
		_ = r.front.Member().Signal(sig) // it is our own child
		// Ctrl-Z at the host's terminal stops the front too, which could then begin no stop.
		if info, err := proc.Read(r.front.Info().PID); err == nil && info.Stopped && sig == unix.SIGTERM {
			_ = r.front.Member().Signal(unix.SIGCONT)
		}
	}
}

// readStatus reports whether there was anything to read.
func (r *serverRun) readStatus(buffer []byte) bool {
	data, ended := read(r.status, buffer)
	if ended {
		closeOnce(&r.status)
	}
	for part := range bytes.Lines(data) {
		r.unread = append(r.unread, part...)
		if bytes.HasSuffix(part, []byte{'\n'}) {
			r.noteStatus(r.unread)
			r.unread = nil
		}
	}
	return len(data) > 0
}

func (r *serverRun) noteStatus(line []byte) {
	var kind struct{ Event string }
	_ = json.Unmarshal(line, &kind) // a line that cannot be read has no event
	if kind.Event == "start" || kind.Event == "error" || kind.Event == "done" {
		_ = json.Unmarshal(line, &r.told) // each has only some of the fields
	}
}

// finish says how the run ended, once its front has exited.
func (r *serverRun) finish(buffer []byte) (_ exit, cause string) {
	for r.readStatus(buffer) {
		continue
	}
	r.close()
	status := r.front.Status()
	ending := exit{status.Code(), r.told.Signal}
	switch {
	case r.told.ID == "" && r.told.Message != "":
		return ending, r.told.Message
	case ending.signal != 0 || status.Signal() != 0:
		return ending, "it was killed by " + signals.Name(cmp.Or(ending.signal, status.Signal()))
	}
	return ending, fmt.Sprintf("it exited with status %d; its stderr may say why", ending.code)
}
