// Package eventlog writes diewith's messages as text or JSON lines. Logging
// never blocks its caller: lines wait in a bounded queue, and those that do not
// fit are counted.
package eventlog

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

const (
	queueLimit = 4 << 20
	// atomicWrite is Linux's PIPE_BUF. Writes that fit are never mixed with
	// the command's own.
	atomicWrite = 4096
)

// Logger queues lines for a descriptor. It is safe for concurrent use.
type Logger struct {
	options Options
	fd      int

	mu    sync.Mutex
	queue []byte
	// dropped counts the lines that did not fit, and reported those that the
	// log has owned up to.
	dropped, reported int
	// drained is nil while no writer runs, and is closed when the writer ends.
	drained chan struct{}
}

// Open returns a logger on the options' file, or else on stderr.
func Open(options Options) (*Logger, error) {
	if options.File == "" {
		return Stderr(options), nil
	}
	// O_NONBLOCK makes a FIFO with no reader an error instead of a hang.
	const flags = unix.O_WRONLY | unix.O_APPEND | unix.O_CREAT | unix.O_NONBLOCK | unix.O_NOCTTY | unix.O_CLOEXEC
	fd, err := unix.Open(options.File, flags, 0o600)
	if errors.Is(err, unix.ENXIO) {
		fd, err = duplicateSocket(options.File)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot open the log %s: %w; give --log a file that you may write", options.File, err)
	}
	if sameStream(fd, unix.Stdout) && !sameStream(fd, unix.Stderr) {
		_ = unix.Close(fd)
		return nil, fmt.Errorf("the log %s is the command's stdout; give --log another file", options.File)
	}
	return New(options, fd), nil
}

// duplicateSocket serves a path such as /dev/stderr or /dev/fd/3 when it stands
// for a socket, which Linux cannot open again.
func duplicateSocket(path string) (int, error) {
	fd, err := strconv.Atoi(filepath.Base(path))
	if err != nil {
		fd = slices.Index([]string{"stdin", "stdout", "stderr"}, filepath.Base(path))
	}
	var named, open unix.Stat_t
	if unix.Stat(path, &named) != nil || unix.Fstat(fd, &open) != nil || named.Dev != open.Dev || named.Ino != open.Ino {
		return -1, unix.ENXIO
	}
	return unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0)
}

func sameStream(a, b int) bool {
	var x, y unix.Stat_t
	return unix.Fstat(a, &x) == nil && unix.Fstat(b, &y) == nil &&
		x.Dev == y.Dev && x.Ino == y.Ino && x.Mode&unix.S_IFMT != unix.S_IFCHR
}

// New returns a logger on a descriptor that is open already.
func New(options Options, fd int) *Logger { return &Logger{options: options, fd: fd} }

// Stderr returns a logger on stderr, or on what stands in for it, whatever the options' file.
func Stderr(options Options) *Logger {
	options.File = ""
	return New(options, cmp.Or(options.StatusFd, unix.Stderr))
}

// Fd returns the descriptor that the logger writes to.
func (l *Logger) Fd() int { return l.fd }

// JSON reports whether lines are JSON.
func (l *Logger) JSON() bool { return l.options.JSON }

// Dropped counts the lines that were dropped so far.
func (l *Logger) Dropped() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.dropped
}

// Wants reports whether entries of a level are logged.
func (l *Logger) Wants(level Level) bool { return level <= l.options.Level }

// Logf logs an entry that has no fields.
func (l *Logger) Logf(level Level, event string, pid int, format string, args ...any) {
	if l.Wants(level) {
		l.Log(Entry{Level: level, Event: event, PID: pid, Message: fmt.Sprintf(format, args...)})
	}
}

// Log queues an entry.
func (l *Logger) Log(entry Entry) {
	if !l.Wants(entry.Level) {
		return
	}
	line := l.options.format(entry)
	if l.options.Unqueued {
		l.write(line)
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.queue)+len(line) > queueLimit && !entry.Vital {
		l.dropped++
		return
	}
	l.queue = append(l.queue, line...)
	if l.drained == nil {
		l.drained = make(chan struct{})
		go l.drain()
	}
}

// Flush waits for the queue to be written, but not for a reader that has
// stopped reading.
func (l *Logger) Flush() {
	l.mu.Lock()
	drained := l.drained
	l.mu.Unlock()
	if drained == nil {
		return
	}
	// A slow reader gets a second in all. A writer that waits for a processor, or for
	// its turn at a file, gets about a minute.
	const patience, slowRounds, longestWait = 25 * time.Millisecond, 40, 30 * time.Second
	for wait, slow := patience, 0; wait < longestWait && slow < slowRounds; {
		before := l.backlog()
		select {
		case <-drained:
			return
		case <-time.After(wait):
		}
		switch {
		case l.backlog() != before:
			wait, slow = patience, slow+1
		case !l.writable(0):
			return
		default:
			// When a thousand runs queue for one file, their wake-ups would otherwise
			// take the processors from the one whose turn it is.
			wait *= 4
		}
	}
}

func (l *Logger) backlog() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.queue)
}

func (l *Logger) drain() {
	for lines := l.take(); lines != nil; lines = l.take() {
		l.write(lines)
	}
}

// take returns the next whole lines, or nil after retiring the writer.
func (l *Logger) take() []byte {
	l.mu.Lock()
	defer l.mu.Unlock()
	if dropped := l.dropped - l.reported; dropped > 0 && len(l.queue) == 0 {
		l.reported = l.dropped
		return l.options.format(Entry{
			Event: "dropped", PID: os.Getpid(), Fields: []Field{With("lines", dropped)},
			Message: "the log was read too slowly; lines dropped: " + strconv.Itoa(dropped),
		})
	}
	if len(l.queue) == 0 {
		close(l.drained)
		l.queue, l.drained = nil, nil
		return nil
	}
	end := bytes.LastIndexByte(l.queue[:min(len(l.queue), atomicWrite)], '\n')
	if end < 0 {
		end = bytes.IndexByte(l.queue, '\n')
	}
	lines := l.queue[:end+1]
	l.queue = l.queue[end+1:]
	return lines
}

// write avoids os.File, which ends the process when stderr is a broken pipe.
func (l *Logger) write(lines []byte) {
	for len(lines) > 0 {
		n, err := unix.Write(l.fd, lines)
		switch {
		case err == nil:
			lines = lines[n:]
		case errors.Is(err, unix.EAGAIN):
			l.writable(-1)
		case !errors.Is(err, unix.EINTR):
			return // there is nowhere left to say so
		}
	}
}

func (l *Logger) writable(timeoutMillis int) bool {
	ready, _ := unix.Poll([]unix.PollFd{{Fd: int32(l.fd), Events: unix.POLLOUT}}, timeoutMillis)
	return ready > 0
}

// AndStderr returns the logger and, if it writes elsewhere, one like it on
// stderr.
func (l *Logger) AndStderr() []*Logger {
	if l.options.FileOnly || l.fd == cmp.Or(l.options.StatusFd, unix.Stderr) || sameStream(l.fd, unix.Stderr) {
		return []*Logger{l}
	}
	return []*Logger{l, Stderr(l.options)}
}
