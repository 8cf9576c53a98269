package bpf

import (
	"fmt"
	"math"
	"os"

	"golang.org/x/sys/unix"
)

type exitWatch struct {
	session *session // nil once closed
}

func watchExit(pids []int) (*exitWatch, error) {
	for _, pid := range pids {
		if !validPID(pid) {
			return nil, fmt.Errorf("watch process %d: %w", pid, unix.ESRCH)
		}
	}
	s, err := openSession(plan{
		programs: []string{"on_watched_exit"},
		maps:     map[string]uint32{"watched": uint32(len(pids)), "events": uint32(os.Getpagesize())},
	}, func(s *session) error {
		for _, pid := range pids {
			if err := s.Maps["watched"].Put(uint32(pid), uint8(0)); err != nil {
				return err
			}
		}
		return s.attach("on_watched_exit", "sched_process_exit")
	})
	if err != nil {
		return nil, err
	}
	return &exitWatch{s}, nil
}

func validPID(pid int) bool { return pid > 0 && pid <= math.MaxInt32 }

func (w *exitWatch) fd() int {
	if w.session == nil {
		return -1
	}
	return w.session.Maps["events"].FD()
}

func (w *exitWatch) drain() {
	if w.session == nil {
		return
	}
	ring := w.session.ring
	for record := ring.peek(); record != nil; record = ring.peek() {
		ring.release(record)
	}
}

func (w *exitWatch) close() error {
	if w.session == nil {
		return nil
	}
	s := w.session
	w.session = nil
	return s.close()
}
