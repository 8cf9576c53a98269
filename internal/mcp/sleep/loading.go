package sleep

import (
	"time"

	"github.com/diewith/diewith/internal/end/idle"
)

// A server may go on loading after it has answered, and says nothing when it is done.
// So the first server is timed, and a call waits as long for each later one, and
// then until that server has gone quiet.

const (
	// leastLoadTime allows for loading that we did not see in the first server, as when the host was
	// slow to send its first request, or the server was put to sleep at once.
	leastLoadTime = 500 * time.Millisecond
	// quietTime is how long a waking server must do nothing.
	quietTime = 100 * time.Millisecond
	// longestStart leaves a wake the time to be a good deal slower than the first start.
	longestStart = 25 * time.Second
)

// loading follows the start of the latest server.
type loading struct {
	// askedAt and answeredAt are when its first request came and its first answer, or Never.
	askedAt, answeredAt time.Duration
	// due is when the first server's processes are next sampled.
	due    time.Duration
	latest idle.Sample
}

func newLoading() loading { return loading{askedAt: Never, answeredAt: Never, due: Never} }

func (s *Session) noteFirstAnswer() {
	if s.loading.answeredAt != Never {
		return
	}
	s.loading.answeredAt = s.now
	if s.servers == 1 {
		s.loading.due = s.now
	}
}

// stillLoading samples the server's processes, and reports whether they have been
// loading since the sample before. Early on the faintest sign counts, as a timer
// that fills an index may take next to no processor time.
func (s *Session) stillLoading() bool {
	earlier := s.loading.latest
	s.loading.latest = s.processes.Sample(s.now)
	conduct := idle.Between(earlier, s.loading.latest)
	faint := conduct.Load > 0 || conduct.Connection != "" || conduct.Unreadable != nil
	return conduct.Working() || faint && s.now-s.loading.answeredAt < startUp
}

// timeLoading finds how long the first server takes to load. It samples less and less
// often: for the whole of startUp, and after that for as long as the server works.
func (s *Session) timeLoading() {
	l := &s.loading
	age := s.now - l.answeredAt
	active := s.stillLoading()
	if age >= startUp && (!active || s.awake.called) {
		l.due = Never
		return
	}
	l.due = s.now + max(age/4, quietTime)
	if active {
		s.memory.loadTime = age
	}
	if active && s.now-l.askedAt > longestStart {
		s.keepAwake("it was still at work " + longestStart.String() + " after its start, so a wake would take too long")
		s.flushIfTransparent()
	}
}

// loadedAt is when a waking server has had as long as the first one took.
func (s *Session) loadedAt() time.Duration {
	return min(s.loading.answeredAt, s.now) + max(s.memory.loadTime, leastLoadTime)
}
