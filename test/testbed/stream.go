package testbed

import (
	"os"
	"sync"
	"time"
)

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
	buf := make([]byte, 4096)
	for ended := false; !ended; {
		n, err := s.pipe.Read(buf)
		ended = err != nil
		s.mu.Lock()
		s.text, s.ended = append(s.text, buf[:n]...), ended
		close(s.changed)
		s.changed = make(chan struct{})
		s.mu.Unlock()
	}
}

func (s *stream) String() string {
	if s == nil {
		return ""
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
