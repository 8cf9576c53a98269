package bpf

import (
	"errors"
	"io"
	"math"
	"os"
	"sync"
	"syscall"
	"time"
)

// batchPause is how long the reader stays away after a batch, so that a busy
// tree wakes it at this rate and not once an event.
const batchPause = 50 * time.Millisecond

var errNotYet = errors.New("no event is ready")

type tracer struct {
	endsWithTree bool
	file         *os.File
	poller       syscall.RawConn
	finished     chan struct{}

	// inBatch and epoch belong to the goroutine in read.
	inBatch bool
	epoch   time.Time

	mu      sync.Mutex
	session *session // nil once closed
	// end is the ring position at which events stop.
	end       uint64
	lostSoFar uint64
}

const noEnd = math.MaxUint64

func newTracer(s *session, endsWithTree bool) (*tracer, error) {
	file, err := s.pollableRing()
	if err != nil {
		return nil, err
	}
	poller, err := file.SyscallConn()
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &tracer{
		endsWithTree: endsWithTree,
		file:         file,
		poller:       poller,
		finished:     make(chan struct{}),
		session:      s,
		end:          noEnd,
	}, nil
}

func (t *tracer) read() (Event, error) {
	for {
		event, err := t.next()
		if !errors.Is(err, errNotYet) {
			return event, err
		}
		if t.inBatch {
			t.inBatch = false
			t.pause()
		} else if err := t.await(); err != nil {
			return Event{}, err
		}
	}
}

func (t *tracer) next() (Event, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.session == nil {
		return Event{}, os.ErrClosed
	}
	ring := t.session.ring
	for ring.consumed() < t.end {
		record := ring.peek()
		switch {
		case record == nil && t.end == noEnd && t.treeIsGone():
			t.endHere()
		case record == nil:
			return Event{}, errNotYet
		case len(record) == nudgeSize:
			ring.release(record)
		default:
			if !t.inBatch {
				t.inBatch, t.epoch = true, t.session.epoch()
			}
			event, err := decode(record, t.epoch)
			ring.release(record)
			return event, err
		}
	}
	return Event{}, io.EOF
}

// treeIsGone asks the kernel's count, which lost events do not upset. The count
// falls only after the exit's event is in the ring.
func (t *tracer) treeIsGone() bool {
	if !t.endsWithTree {
		return false
	}
	current, err := t.session.state()
	return err == nil && current.Alive == 0
}

func (t *tracer) pause() {
	select {
	case <-time.After(batchPause):
	case <-t.finished:
	}
}

// await returns once there is a record, or the tracer is finished or closed.
func (t *tracer) await() error {
	err := t.poller.Read(func(uintptr) bool {
		t.mu.Lock()
		defer t.mu.Unlock()
		return t.session == nil || t.session.ring.peek() != nil
	})
	select {
	case <-t.finished:
		// All that can be left to wait for is a record that is being written.
		if err != nil && t.hasBacklog() {
			time.Sleep(time.Millisecond)
		}
		return nil
	default:
		return err
	}
}

func (t *tracer) hasBacklog() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.session != nil && t.session.ring.consumed() < t.end
}

// endHere needs mu.
func (t *tracer) endHere() {
	if t.end != noEnd {
		return
	}
	t.end = t.session.ring.produced()
	t.countLost()
	close(t.finished)
	_ = t.file.SetReadDeadline(time.Unix(0, 1)) // fails only where await fails too
}

func (t *tracer) finish() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.session != nil {
		t.endHere()
	}
}

// countLost needs mu.
func (t *tracer) countLost() {
	if current, err := t.session.state(); err == nil {
		t.lostSoFar = current.Lost + t.session.skippedRuns()
	}
}

func (t *tracer) lost() uint64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.end == noEnd {
		t.countLost()
	}
	return t.lostSoFar
}

func (t *tracer) close() error {
	t.mu.Lock()
	s := t.session
	if s != nil {
		t.endHere()
	}
	t.session = nil
	t.mu.Unlock()
	if s == nil {
		return nil
	}
	return errors.Join(t.file.Close(), s.close())
}
