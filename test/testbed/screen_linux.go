package testbed

import (
	"os"
	"os/exec"
	"strings"

	"golang.org/x/sys/unix"
)

// Screen is a program that leads a session on a pseudo-terminal.
type Screen struct {
	*Process
	master *os.File
	shown  *stream
	// seen is how much of shown the calls to See have passed over.
	seen int
}

// StartOnTerminal is StartCommand with a new terminal as the controlling one,
// as stdin, and as stdout and stderr where those are nil.
func (b *Bed) StartOnTerminal(cmd *exec.Cmd) *Screen {
	b.t.Helper()
	master, slave := b.OpenTerminal()
	defer slave.Close()
	cmd.Stdin, cmd.SysProcAttr.Setctty = slave, true
	if cmd.Stdout == nil {
		cmd.Stdout = slave
	}
	if cmd.Stderr == nil {
		cmd.Stderr = slave
	}
	cmd.Env = append(cmd.Env, "TERM=dumb")
	s := &Screen{master: master, shown: &stream{pipe: master, changed: make(chan struct{})}}
	go s.shown.gather()
	s.Process = b.StartCommand(cmd)
	b.t.Cleanup(s.shown.close)
	return s
}

// Type sends keys to the terminal.
func (s *Screen) Type(keys string) {
	s.bed.t.Helper()
	_, err := s.master.WriteString(keys)
	s.bed.Check(err)
}

// See waits for text that follows what was last seen.
func (s *Screen) See(text string) {
	s.bed.t.Helper()
	if !s.shown.await(s.bed.Patience, func(shown []byte) bool { return strings.Contains(string(shown[s.seen:]), text) }) {
		s.bed.t.Fatalf("%q never came%s", text, s)
	}
	s.seen += strings.Index(s.shown.String()[s.seen:], text) + len(text)
}

// Finish waits until no process has the terminal open. Stdout is all that the
// terminal has shown.
func (s *Screen) Finish() Result {
	s.bed.t.Helper()
	if !s.GoneWithin(s.bed.Patience) || !s.shown.await(s.bed.Patience, nil) {
		s.bed.t.Fatalf("processes of %q are still running%s", s.cmd.Args, s)
	}
	result := s.Wait()
	result.Stdout = s.Shown()
	return result
}

// Shown returns what the terminal has shown so far.
func (s *Screen) Shown() string { return strings.ReplaceAll(s.shown.String(), "\r\n", "\n") }

// Modes returns the terminal's settings.
func (s *Screen) Modes() (modes *unix.Termios) {
	s.bed.t.Helper()
	conn, err := s.master.SyscallConn() // Fd would make reads block a later Close
	s.bed.Check(err)
	s.bed.Check(conn.Control(func(fd uintptr) { modes, err = unix.IoctlGetTermios(int(fd), unix.TCGETS) }))
	s.bed.Check(err)
	return modes
}

// String adds what the terminal shows to a failure's message.
func (s *Screen) String() string { return s.Process.String() + "terminal:\n" + s.shown.String() }
