package diewith

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"time"
)

// statusReader reads what a watcher writes to its status descriptor.
type statusReader struct {
	pipe  *os.File
	lines *json.Decoder
	last  chan Result
}

type statusLine struct {
	Event, Message string
	PID            int
	Errno          syscall.Errno
	Result
}

// next returns the zero Event at EOF.
func (s statusReader) next() statusLine {
	line := statusLine{Result: Result{Code: -1}}
	_ = s.lines.Decode(&line) // the pipe closes without a line if the watchers are killed
	return line
}

// follow reads on to the last line, so that the events before it cannot fill the pipe.
func (s statusReader) follow() {
	line := s.next()
	for line.Event == "limit" {
		line = s.next()
	}
	s.last <- line.Result
}

// result returns the last line. A keeper may still be writing it.
func (s statusReader) result() Result {
	defer s.pipe.Close()
	_ = s.pipe.SetReadDeadline(time.Now().Add(time.Second))
	return <-s.last
}

// start wraps and starts cmd, and returns once the command itself has started.
// If it could not be, the error is the one that cmd.Start would have given. The
// watcher is killed if abandoned is done before then.
func start(abandoned context.Context, cmd *exec.Cmd, options Options, force syscall.Signal) (_ statusReader, pid int, err error) {
	path, args, files := cmd.Path, cmd.Args, cmd.ExtraFiles
	// The status descriptor must not take the number of one that the command inherits.
	inherited := inheritedFrom(3 + len(files))
	defer func() {
		for _, file := range inherited {
			_ = file.Close()
		}
	}()
	if err := wrap(cmd, options, force, 3+len(files)+len(inherited)); err != nil {
		return statusReader{}, 0, err
	}
	ours, theirs, err := os.Pipe()
	if err != nil {
		return statusReader{}, 0, err
	}
	cmd.ExtraFiles = slices.Concat(files, inherited, []*os.File{theirs})
	err = cmd.Start()
	cmd.ExtraFiles, _ = files, theirs.Close()
	status := statusReader{ours, json.NewDecoder(ours), make(chan Result, 1)}
	if err == nil {
		keep := killWhenDone(abandoned, cmd.Process)
		first := status.next()
		keep()
		if first.Event == "start" {
			go status.follow()
			return status, first.PID, nil
		}
		err = first.startError(cmd.Path, discard(cmd))
	}
	if failure, ok := errors.AsType[*fs.PathError](err); ok && failure.Path == cmd.Path {
		failure.Path = path
	}
	cmd.Path, cmd.Args, _ = path, args, ours.Close()
	return statusReader{}, 0, err
}

// killWhenDone kills a watcher once ctx is done, unless keep has been called.
func killWhenDone(ctx context.Context, watcher *os.Process) (keep func() bool) {
	return context.AfterFunc(ctx, func() { _ = watcher.Kill() }) // an error means that it has exited
}

// startError explains a first line that does not say that the command has started.
// exit is how the watcher ended, if that is known.
func (first statusLine) startError(path string, exit error) error {
	switch {
	case first.Errno != 0:
		return &fs.PathError{Op: "fork/exec", Path: path, Err: first.Errno}
	case first.Event == "error":
		return errors.New("diewith: " + first.Message)
	}
	const text = "diewith: the watcher ended before the command had started; it is this program, run again " +
		"in the command's environment, so look for a package initialiser that fails there"
	if exit == nil {
		return errors.New(text)
	}
	return fmt.Errorf("%s: %w", text, exit)
}

// discard reaps a watcher that has started nothing, and returns what Wait did.
func discard(cmd *exec.Cmd) error {
	if _, isFile := cmd.Stdin.(*os.File); cmd.Stdin != nil && !isFile {
		go func() { _ = cmd.Wait() }() // it waits for Stdin, which may block for ever
		return nil
	}
	err := cmd.Wait()
	cmd.Process, cmd.ProcessState = nil, nil
	return err
}
