package bpf

import (
	"errors"
	"fmt"
	"math"

	"golang.org/x/sys/unix"
)

func tracePlan() plan {
	return plan{
		programs: []string{"on_exit", "on_signal", "on_exec", "on_fork"},
		maps:     map[string]uint32{"tree": 0, "signals": 0, "events": 0},
	}
}

func traceChildren() (*tracer, error) { return startTracer(tracePlan()) }

func traceTree(pid int) (*tracer, error) {
	gone := fmt.Errorf("trace process %d: %w", pid, unix.ESRCH)
	if !validPID(pid) {
		return nil, gone
	}
	p := tracePlan()
	p.programs = append(p.programs, "adopt")
	p.rootPID = uint32(pid)
	t, err := startTracer(p)
	if err != nil {
		return nil, err
	}
	found, err := adoptTree(t.session)
	if err == nil && !found {
		err = gone
	}
	if err != nil {
		return nil, errors.Join(err, t.close())
	}
	return t, nil
}

func startTracer(p plan) (*tracer, error) {
	s, err := openSession(p, attachTracepoints)
	if err != nil {
		return nil, err
	}
	t, err := newTracer(s, p.rootPID != 0)
	if err != nil {
		return nil, errors.Join(err, s.close())
	}
	return t, nil
}

// attachTracepoints ends with fork, so that no process joins the tree before its
// exit can be seen.
func attachTracepoints(s *session) error {
	for _, hook := range []struct{ program, tracepoint string }{
		{"on_exit", "sched_process_exit"},
		{"on_signal", "signal_generate"},
		{"on_exec", "sched_process_exec"},
		{"on_fork", "sched_process_fork"},
	} {
		if err := s.attach(hook.program, hook.tracepoint); err != nil {
			return err
		}
	}
	return nil
}

// adoptTree adds the processes that already exist. A child forked after its
// parent was adopted joins through the tracepoint, and one forked earlier is
// there for the next pass, so a pass that adopts nothing has missed nothing.
func adoptTree(s *session) (found bool, err error) {
	for {
		adopted, err := s.iterate("adopt", math.MaxInt64)
		if err != nil {
			return found, fmt.Errorf("list the running processes: %w", err)
		}
		if adopted == 0 {
			return found, nil
		}
		found = true
	}
}
