//go:build model

package kernel

import (
	"errors"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// Queue is a kqueue made of epoll.
type Queue struct {
	fd int
	// owned maps each pidfd and timerfd to its event. Each fires once.
	owned map[int]Event
	// filters holds those of each of the caller's descriptors.
	filters map[int][]Filter

	mutex sync.Mutex
	// bell is an eventfd that is readable while anything is posted; -1 after Close.
	bell   int
	posted []Event
}

// OpenQueue opens a Queue.
func OpenQueue() (*Queue, error) {
	fd, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return nil, err
	}
	q := &Queue{fd: fd, owned: map[int]Event{}, filters: map[int][]Filter{}}
	if q.bell, err = unix.Eventfd(0, unix.EFD_CLOEXEC|unix.EFD_NONBLOCK); err == nil {
		err = q.control(unix.EPOLL_CTL_ADD, q.bell, unix.EPOLLIN)
	}
	if err != nil {
		return nil, errors.Join(err, q.Close())
	}
	return q, nil
}

// Fd polls readable while events are pending.
func (q *Queue) Fd() int { return q.fd }

// Close releases the Queue.
func (q *Queue) Close() error {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	for fd := range q.owned {
		_ = unix.Close(fd)
	}
	_ = unix.Close(q.bell)
	q.bell = -1
	return unix.Close(q.fd)
}

func (q *Queue) control(operation, fd int, events uint32) error {
	return unix.EpollCtl(q.fd, operation, fd, &unix.EpollEvent{Events: events, Fd: int32(fd)})
}

// Apply makes one change.
func (q *Queue) Apply(change Event) error {
	switch {
	case change.Filter == Timer:
		fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_CLOEXEC)
		if err != nil {
			return err
		}
		due := unix.ItimerSpec{Value: unix.NsecToTimespec(change.Data * int64(time.Millisecond))}
		return errors.Join(unix.TimerfdSettime(fd, 0, &due, nil), q.own(fd, change))
	case change.Filter == Process && change.Notes&Exit == 0:
		return watchForks(q, change.Ident, change.Notes)
	case change.Filter == Process:
		if t, err := readStat(change.Ident); err == nil && t.zombie {
			return unix.ESRCH
		}
		fd, err := unix.PidfdOpen(change.Ident, 0)
		if err != nil {
			return err
		}
		return q.own(fd, change)
	case change.Flags&Delete != 0:
		return q.forget(change.Ident, change.Filter)
	}
	return q.watchDescriptor(change.Ident, change.Filter)
}

func (q *Queue) own(fd int, event Event) error {
	q.owned[fd] = event
	return q.control(unix.EPOLL_CTL_ADD, fd, unix.EPOLLIN)
}

// watchDescriptor reports nothing but a hang-up, as with a high low-water mark.
func (q *Queue) watchDescriptor(fd int, filter Filter) error {
	state := []unix.PollFd{{Fd: int32(fd)}}
	_, _ = unix.Poll(state, 0)
	if filter == Writable && state[0].Revents&unix.POLLERR != 0 {
		return unix.EPIPE
	}
	if err := q.control(unix.EPOLL_CTL_ADD, fd, unix.EPOLLRDHUP|unix.EPOLLET); err != nil && !errors.Is(err, unix.EEXIST) {
		return err
	}
	q.filters[fd] = append(q.filters[fd], filter)
	return nil
}

func (q *Queue) forget(fd int, filter Filter) error {
	if !slices.Contains(q.filters[fd], filter) {
		return unix.ENOENT
	}
	q.filters[fd] = slices.DeleteFunc(q.filters[fd], func(f Filter) bool { return f == filter })
	if len(q.filters[fd]) > 0 {
		return nil
	}
	return q.control(unix.EPOLL_CTL_DEL, fd, 0)
}

// post merges the notes about one process, as kqueue does.
func (q *Queue) post(pid int, what Notes) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	if at := slices.IndexFunc(q.posted, func(e Event) bool { return e.Filter == Process && e.Ident == pid }); at >= 0 {
		q.posted[at].Notes |= what
	} else {
		q.posted = append(q.posted, Event{Ident: pid, Filter: Process, Notes: what})
	}
	q.ring()
}

func (q *Queue) ring() { _, _ = unix.Write(q.bell, []byte{1, 0, 0, 0, 0, 0, 0, 1}) }

// Wait waits up to timeout for events, and returns as many as fit.
func (q *Queue) Wait(events []Event, timeout time.Duration) (count int, err error) {
	ready := make([]unix.EpollEvent, len(events))
	if count, err = unix.EpollWait(q.fd, ready, int(timeout.Milliseconds())); err != nil {
		return 0, err
	}
	q.mutex.Lock()
	defer q.mutex.Unlock()
	_, _ = unix.Read(q.bell, make([]byte, 8))
	for _, source := range ready[:count] {
		fd := int(source.Fd)
		if event, found := q.owned[fd]; found {
			q.posted = append(q.posted, event)
			delete(q.owned, fd)
			_ = q.control(unix.EPOLL_CTL_DEL, fd, 0) // a fork may be holding a copy
			_ = unix.Close(fd)
		}
		for _, filter := range q.filters[fd] {
			q.posted = append(q.posted, Event{Ident: fd, Filter: filter, Flags: EOF})
		}
	}
	count = copy(events, q.posted)
	q.posted = q.posted[count:]
	if len(q.posted) > 0 {
		q.ring()
	}
	return count, nil
}
