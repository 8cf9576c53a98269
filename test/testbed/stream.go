package testbed

import (
	"errors"
	"os"
	"sync"
	"syscall"
	"time"
)

const pieceSize, pipeSize = 4 << 10, 64 << 10

// stream gathers what comes down a pipe.
type stream struct {
	pipe *os.File

	mu    sync.Mutex
	text  []byte
	ended bool
	// changed is closed and replaced at each change.
	changed chan struct{}
}

// newStream also returns the end to write to.
func newStream() (*stream, *os.File, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	s := &stream{pipe: r, changed: make(chan struct{})}
	go s.gather()
	return s, w, nil
}

func (s *stream) gather() {
	raw, err := s.pipe.SyscallConn()
	for ended := false; !ended; {
		if err == nil {
			err = raw.Read(s.take)
		}
		s.mu.Lock()
		s.add(nil, err != nil)
		ended = s.ended
		s.mu.Unlock()
	}
}

// take moves a piece from the pipe to the text. It reports false if it would have to
// wait, which it never does.
func (s *stream) take(fd uintptr) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	var piece [pieceSize]byte
	n, err := syscall.Read(int(fd), piece[:])
	if errors.Is(err, syscall.EAGAIN) {
		return false
	}
	s.add(piece[:max(n, 0)], n <= 0)
	return true
}

func (s *stream) add(piece []byte, ended bool) {
	s.text, s.ended = append(s.text, piece...), s.ended || ended
	close(s.changed)
	s.changed = make(chan struct{})
}

// String has all that was written before the call, however far behind gather is.
func (s *stream) String() string {
	if s == nil {
		return ""
	}
	if raw, err := s.pipe.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { // it fails once the pipe is closed
			for taken := 0; taken < pipeSize && s.take(fd); {
				taken += pieceSize
			}
		})
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return string(s.text)
}

// await reports whether the text came to satisfy done in time. A nil done
// waits for EOF. A nil stream has ended.
func (s *stream) await(limit time.Duration, done func(text []byte) bool) bool {
	if s == nil {
		return done == nil
	}
	timeout := time.After(limit)
	for {
		s.mu.Lock()
		satisfied, ended, changed := done != nil && done(s.text), s.ended, s.changed
		s.mu.Unlock()
		if satisfied || ended {
			return satisfied || done == nil
		}
		select {
		case <-changed:
		case <-timeout:
			return false
		}
	}
}

func (s *stream) close() {
	if s != nil {
		_ = s.pipe.Close()
	}
}
