//go:build linux

package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/sys/proc"
)

// layout is how the processes of a tree stand to each other.
type layout string

const (
	oneGroup    layout = "group"
	sessionEach layout = "sessions"
	// bushy has a session each too, and no process with over four children.
	bushy layout = "bushy"
	// daemons have a session each, and have lost their parent.
	daemons layout = "daemons"
	// stubborn is one group that ignores SIGTERM.
	stubborn layout = "stubborn"
)

// shape is a tree of sleeping processes.
type shape struct {
	processes int
	layout    layout
}

var oneProcess = shape{1, oneGroup}

// unwrapped runs a command directly.
var unwrapped = wrapper{name: "no wrapper"}

var errStillRunning = errors.New("the tree is still running")

// scene is a launcher and the wrapped trees that it has started.
type scene struct {
	launcher int
	dir      string
	host     *exec.Cmd
	// lifeline is everyone's stdin; they exit when it closes.
	lifeline io.Closer
	// presence is a FIFO that only the trees' own processes hold open.
	presence int
}

// withScene starts some trees, each under a wrapper of its own, and calls use
// once every process has reported. Nothing of them is left when it returns.
func (b *bench) withScene(w wrapper, trees int, tree shape, use func(*scene) error) (err error) {
	s := &scene{presence: -1}
	if s.dir, err = os.MkdirTemp(b.dir, "scene-"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.close()) }()
	fifo := filepath.Join(s.dir, "presence")
	if err := unix.Mkfifo(fifo, 0o600); err != nil {
		return os.NewSyscallError("mkfifo", err)
	}
	if s.presence, err = unix.Open(fifo, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0); err != nil {
		return os.NewSyscallError("open", err)
	}
	program := w.wrap(b.workload, "tree", fifo, strconv.Itoa(tree.processes), string(tree.layout))
	if err := s.start(exec.Command(b.workload, append([]string{"host", strconv.Itoa(trees)}, program...)...)); err != nil {
		return err
	}
	if err := s.awaitReady(trees * tree.processes); err != nil {
		said, _ := os.ReadFile(s.logPath()) // it only adds to the message
		return fmt.Errorf("%w: %.500s", err, said)
	}
	return use(s)
}

func (s *scene) logPath() string { return filepath.Join(s.dir, "stderr") }

func (s *scene) start(host *exec.Cmd) error {
	log, err := os.OpenFile(s.logPath(), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	host.Stderr = log
	if s.lifeline, err = host.StdinPipe(); err != nil {
		return err
	}
	stdout, err := host.StdoutPipe()
	if err != nil {
		return err
	}
	if err := host.Start(); err != nil {
		return err
	}
	s.host = host
	if _, err := fmt.Fscanln(stdout, &s.launcher); err != nil {
		return fmt.Errorf("no launcher was started: %w", err)
	}
	return nil
}

// awaitReady reads the byte that each process writes before it sleeps.
func (s *scene) awaitReady(processes int) error {
	deadline, buf := time.Now().Add(patience), make([]byte, 4096)
	for ready := 0; ready < processes; {
		n := 0
		if s.poll(unix.POLLIN, deadline) {
			n, _ = unix.Read(s.presence, buf) // the count says enough
		}
		if n <= 0 {
			return fmt.Errorf("only %d of %d processes started", ready, processes)
		}
		ready += n
	}
	return nil
}

// awaitGone waits until every process of the trees has exited.
func (s *scene) awaitGone(limit time.Duration) error {
	if !s.poll(unix.POLLHUP, time.Now().Add(limit)) {
		return errStillRunning
	}
	return nil
}

// poll blocks in the kernel, so that Go's scheduler adds nothing to a time.
func (s *scene) poll(event int16, deadline time.Time) (happened bool) {
	for {
		fds := []unix.PollFd{{Fd: int32(s.presence), Events: event}}
		n, err := unix.Poll(fds, max(int(time.Until(deadline).Milliseconds()), 0))
		if !errors.Is(err, unix.EINTR) {
			return n > 0
		}
	}
}

// members returns what descends from the launcher, parents first, divided into
// the wrappers' processes and the trees' own.
func (s *scene) members() (wrapping, wrapped []proc.Info, _ error) {
	table, err := proc.Table()
	if err != nil {
		return nil, nil, err
	}
	children := map[int][]proc.Info{}
	for _, info := range table {
		children[info.PPID] = append(children[info.PPID], info)
	}
	for queue := children[s.launcher]; len(queue) > 0; queue = append(queue[1:], children[queue[0].PID]...) {
		if queue[0].Name == workloadName {
			wrapped = append(wrapped, queue[0])
		} else {
			wrapping = append(wrapping, queue[0])
		}
	}
	return wrapping, wrapped, nil
}

func (s *scene) close() error {
	defer os.RemoveAll(s.dir)
	defer unix.Close(s.presence)
	if s.host == nil || s.host.ProcessState != nil {
		return nil
	}
	_ = s.lifeline.Close()
	return s.awaitReaped()
}

// awaitReaped waits until nothing is left, not even a wrapper or a zombie.
func (s *scene) awaitReaped() error {
	giveUp := time.AfterFunc(patience, func() { _ = s.host.Process.Kill() })
	defer giveUp.Stop()
	if err := s.host.Wait(); err != nil {
		return fmt.Errorf("processes were left behind: %w", err)
	}
	return nil
}
