package inits

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/test/testbed"
)

const (
	ctrlC = "\x03"
	ctrlD = "\x04"
	ctrlZ = "\x1a"
)

// screen is a program that leads a session on a pseudo-terminal.
type screen struct {
	*testbed.Process
	t      *testing.T
	bed    *testbed.Bed
	master *os.File
	shown  []byte
	// seen is how much of shown the calls to see have passed over.
	seen int
}

func onTerminal(t *testing.T, b *testbed.Bed, cmd *exec.Cmd) *screen {
	t.Helper()
	master, slave := b.OpenTerminal()
	s := &screen{t: t, bed: b, master: master}
	s.resize(24, 80)
	defer slave.Close()
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr.Setctty = slave, slave, slave, true
	cmd.Env = append(cmd.Env, "TERM=vt100", "HOME="+b.Dir)
	s.Process = b.StartCommand(cmd)
	t.Cleanup(s.hangUp)
	return s
}

// bashLine starts an interactive bash whose prompt shows the last status.
func bashLine(t *testing.T) []string {
	t.Helper()
	path := "PATH=" + filepath.Dir(testbed.Diewith()) + ":" + filepath.Dir(testbed.Actor()) + ":" + os.Getenv("PATH")
	return []string{"env", path, "PS1=<$?> ", "HISTFILE=", testbed.RequireTool(t, "bash"), "--norc", "--noprofile", "--noediting", "-i"}
}

// newShell returns an interactive bash at its prompt.
func newShell(t *testing.T) *screen {
	t.Helper()
	b := newBed(t)
	s := onTerminal(t, b, b.Command(bashLine(t)...))
	s.prompt(0)
	return s
}

// control avoids Fd, which would put an end to read deadlines.
func (s *screen) control(use func(fd int) error) {
	conn, err := s.master.SyscallConn()
	s.bed.Check(err)
	s.bed.Check(conn.Control(func(fd uintptr) { err = use(int(fd)) }))
	s.bed.Check(err)
}

func (s *screen) hangUp() { _ = s.master.Close() }

func (s *screen) resize(rows, columns uint16) {
	s.control(func(fd int) error {
		return unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Row: rows, Col: columns})
	})
}

// foreground returns the process group that has the terminal.
func (s *screen) foreground() (group int) {
	s.control(func(fd int) (err error) {
		group, err = unix.IoctlGetInt(fd, unix.TIOCGPGRP)
		return err
	})
	return group
}

func (s *screen) press(keys string) {
	_, err := s.master.WriteString(keys)
	s.bed.Check(err)
}

func (s *screen) enter(line string) { s.press(line + "\n") }

// see waits for text that follows what was last seen.
func (s *screen) see(text string) {
	s.t.Helper()
	s.bed.Check(s.master.SetReadDeadline(time.Now().Add(s.bed.Patience)))
	for chunk := make([]byte, 4096); ; {
		if at := bytes.Index(s.shown[s.seen:], []byte(text)); at >= 0 {
			s.seen += at + len(text)
			return
		}
		n, err := s.master.Read(chunk)
		if err != nil {
			s.t.Fatalf("%q never came (%v); the terminal shows:\n%s%s", text, err, s.shown, s.Process)
		}
		s.shown = append(s.shown, chunk[:n]...)
	}
}

func (s *screen) prompt(status int) {
	s.t.Helper()
	s.see(fmt.Sprintf("<%d> ", status))
}

// stoppedPrompt waits for the shell to take a stopped job's terminal. The status
// depends on which signal diewith stops itself with.
func (s *screen) stoppedPrompt() {
	s.t.Helper()
	s.see("Stopped")
	s.see("> ")
}
