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

// waking is one run of the server. It is stopped by closing its input: the server
// gets EOF, and if it stays, the run's own stop follows.
type waking struct {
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
	latest look
}

func startWaking(request plan.Request, environment []string) (_ *waking, err error) {
	// The status pipe comes first, as ForkExec may use the numbers above its files.
	status, input, output := [2]int{-1, -1}, [2]int{-1, -1}, [2]int{-1, -1}
	err = cmp.Or(unix.Pipe(status[:]), unix.Pipe(input[:]), unix.Pipe(output[:]))
	w := &waking{status: status[0], input: input[1], output: output[0]}
	for _, fd := range []int{w.status, w.input, w.output} {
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
	w.inOurGroup = group != os.Getpid()

	executable, pid := "", 0
	if err == nil {
		executable, err = proc.Executable()
	}
	if err == nil {
		pid, err = syscall.ForkExec(executable, plan.Watcher{Request: request}.Args(),
			&syscall.ProcAttr{Env: environment, Files: []uintptr{uintptr(input[0]), uintptr(output[1]), 2}, Sys: attr})
	}
	if err != nil {
		w.close()
		return nil, fmt.Errorf("cannot start a run: %w; check the limits on processes and open files", err)
	}
	w.front = tree.Spawned(proc.Info{Identity: proc.Identity{PID: pid}})
	return w, nil
}

func (w *waking) close() {
	closeOnce(&w.input)
	closeOnce(&w.output)
	closeOnce(&w.status)
}

// signal does nothing on a nil waking.
func (w *waking) signal(sig syscall.Signal) {
	if w != nil && !w.front.Exited() {
		_ = w.front.Member().Signal(sig) // it is our own child
		// Ctrl-Z at the host's terminal stops the front too, which could then begin no stop.
		if info, err := proc.Read(w.front.Info().PID); err == nil && info.Stopped && sig == unix.SIGTERM {
			_ = w.front.Member().Signal(unix.SIGCONT)
		}
	}
}

// readStatus reports whether there was anything to read.
func (w *waking) readStatus(buffer []byte) bool {
	data, ended := read(w.status, buffer)
	if ended {
		closeOnce(&w.status)
	}
	for part := range bytes.Lines(data) {
		if w.unread = append(w.unread, part...); bytes.HasSuffix(part, []byte{'\n'}) {
			var kind struct{ Event string }
			if json.Unmarshal(w.unread, &kind) == nil && (kind.Event == "start" || kind.Event == "error" || kind.Event == "done") {
				_ = json.Unmarshal(w.unread, &w.told) // each has only some of the fields
			}
			w.unread = nil
		}
	}
	return len(data) > 0
}

// finish says how a waking ended, once its front has exited.
func (w *waking) finish(buffer []byte) (_ exit, cause string) {
	for w.readStatus(buffer) {
		continue
	}
	w.close()
	status := w.front.Status()
	ending := exit{status.Code(), w.told.Signal}
	switch {
	case w.told.ID == "" && w.told.Message != "":
		return ending, w.told.Message
	case ending.signal != 0 || status.Signal() != 0:
		return ending, "it was killed by " + signals.Name(cmp.Or(ending.signal, status.Signal()))
	}
	return ending, fmt.Sprintf("it exited with status %d; its stderr may say why", ending.code)
}
