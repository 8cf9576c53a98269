package testbed

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

// Process is a started program, and a view of all that it starts in turn.
type Process struct {
	PID int
	// Stdin is nil if the command had one of its own.
	Stdin *os.File

	bed                     *Bed
	cmd                     *exec.Cmd
	exited                  chan struct{}
	lifeline                *os.File
	reports, stdout, stderr *stream
	// taken counts the reports of each word that Expect has returned.
	taken map[string]int
}

// Result is how a program ended.
type Result struct {
	// Code is -1 if Signal killed it.
	Code           int
	Signal         syscall.Signal
	Stdout, Stderr string
}

// StartCommand starts a command from Command. When the test ends, the actors
// are told to exit, and any process that is still there fails it.
func (b *Bed) StartCommand(cmd *exec.Cmd) *Process {
	b.t.Helper()
	p := &Process{bed: b, cmd: cmd, exited: make(chan struct{}), taken: map[string]int{}}
	var theirs []*os.File
	defer func() {
		for _, file := range theirs {
			_ = file.Close()
		}
	}()
	capture := func(s **stream) *os.File {
		gathered, w, err := newStream()
		b.Check(err)
		*s, theirs = gathered, append(theirs, w)
		return w
	}
	feed := func(ours **os.File) *os.File {
		r, w, err := os.Pipe()
		b.Check(err)
		*ours, theirs = w, append(theirs, r)
		return r
	}
	if cmd.Stdin == nil {
		cmd.Stdin = feed(&p.Stdin)
	}
	if cmd.Stdout == nil {
		cmd.Stdout = capture(&p.stdout)
	}
	if cmd.Stderr == nil {
		cmd.Stderr = capture(&p.stderr)
	}
	cmd.ExtraFiles = append([]*os.File{capture(&p.reports), feed(&p.lifeline)}, cmd.ExtraFiles...)
	b.t.Cleanup(p.release)
	if err := cmd.Start(); err != nil {
		close(p.exited)
		b.t.Fatalf("start %q: %v", cmd.Args, err)
	}
	p.PID = cmd.Process.Pid
	go func() {
		_ = cmd.Wait() // Wait reads the status
		close(p.exited)
	}()
	return p
}

func (p *Process) release() {
	_, _ = p.lifeline.Close(), p.Stdin.Close()
	if p.cmd.Process != nil {
		_ = p.cmd.Process.Kill()
	}
	<-p.exited
	if !p.QuietWithin(Patience) {
		p.bed.t.Errorf("a process of %q leaked%s", p.cmd.Args, p)
	}
	p.reports.close()
	p.stdout.close()
	p.stderr.close()
}

// String shows what the processes have said, for a failure's message.
func (p *Process) String() string {
	return fmt.Sprintf("\nreports:\n%.2000sstdout:\n%.2000sstderr:\n%.4000s", p.reports, p.stdout, p.stderr)
}

// Report is a line from an actor.
type Report struct{ PID, PPID int }

func reportsOf(text []byte, word string) []Report {
	var reports []Report
	for line := range bytes.Lines(text) {
		if rest, found := bytes.CutPrefix(line, []byte(word)); found && (rest[0] == ' ' || rest[0] == '\n') {
			var report Report
			_, _ = fmt.Sscan(string(rest), &report.PID, &report.PPID) // a shell may leave them out
			reports = append(reports, report)
		}
	}
	return reports
}

func wholeLines(text []byte) []byte { return text[:bytes.LastIndexByte(text, '\n')+1] }

// Expect waits for the next report of a word. A shell makes one with
// "echo WORD $$ $PPID >&3".
func (p *Process) Expect(word string) Report {
	p.bed.t.Helper()
	return p.ExpectN(word, 1)[0]
}

// ExpectN waits for the next few reports of a word.
func (p *Process) ExpectN(word string, count int) []Report {
	p.bed.t.Helper()
	var (
		reports []Report
		parsed  int
	)
	from := p.taken[word]
	p.taken[word] += count
	if !p.reports.await(p.bed.Patience, func(text []byte) bool {
		text = wholeLines(text)
		reports, parsed = append(reports, reportsOf(text[parsed:], word)...), len(text)
		return len(reports) >= from+count
	}) {
		p.bed.t.Fatalf("%q was reported %d times, not %d%s", word, len(reports), from+count, p)
	}
	return reports[from : from+count]
}

// Count says how often a word has been reported so far.
func (p *Process) Count(word string) int {
	return len(reportsOf(wholeLines([]byte(p.reports.String())), word))
}

// Reports returns the words reported so far, in order.
func (p *Process) Reports() []string {
	var words []string
	for line := range strings.Lines(p.reports.String()) {
		words = append(words, strings.Fields(line)[0])
	}
	return words
}

// ExpectStdout waits for some text, and returns all that there is.
func (p *Process) ExpectStdout(want string) string {
	p.bed.t.Helper()
	return p.expectIn(p.stdout, want)
}

// ExpectStderr is ExpectStdout for stderr.
func (p *Process) ExpectStderr(want string) string {
	p.bed.t.Helper()
	return p.expectIn(p.stderr, want)
}

func (p *Process) expectIn(s *stream, want string) string {
	p.bed.t.Helper()
	if !s.await(p.bed.Patience, func(text []byte) bool { return bytes.Contains(text, []byte(want)) }) {
		p.bed.t.Fatalf("%q never came%s", want, p)
	}
	return s.String()
}

// Send writes a line to stdin.
func (p *Process) Send(line string) {
	p.bed.t.Helper()
	_, err := io.WriteString(p.Stdin, line+"\n")
	p.bed.Check(err)
}

// Signal signals the program that was started.
func (p *Process) Signal(sig syscall.Signal) {
	p.bed.t.Helper()
	p.bed.Check(p.cmd.Process.Signal(sig))
}

// Exited reports whether the program that was started has exited.
func (p *Process) Exited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// Wait waits for the program that was started, and not for its descendants.
// The output is what has come so far.
func (p *Process) Wait() Result {
	p.bed.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(p.bed.Patience):
		p.bed.t.Fatalf("%q has not exited%s", p.cmd.Args, p)
	}
	result := Result{Code: p.cmd.ProcessState.ExitCode(), Stdout: p.stdout.String(), Stderr: p.stderr.String()}
	if status, ok := p.cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		result.Signal = status.Signal()
	}
	return result
}

// GoneWithin reports whether every holder of descriptor 3 exited in time.
// diewith's own processes do not hold it.
func (p *Process) GoneWithin(limit time.Duration) bool { return p.reports.await(limit, nil) }

// QuietWithin is GoneWithin for diewith's processes too, which hold stderr.
func (p *Process) QuietWithin(limit time.Duration) bool {
	return p.GoneWithin(limit) && p.stderr.await(limit, nil)
}

// Finish waits until the program and all that it started are gone.
func (p *Process) Finish() Result {
	p.bed.t.Helper()
	if !p.QuietWithin(p.bed.Patience) || !p.stdout.await(p.bed.Patience, nil) {
		p.bed.t.Fatalf("processes of %q are still running%s", p.cmd.Args, p)
	}
	return p.Wait()
}
