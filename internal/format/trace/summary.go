package trace

const (
	// maxLive bounds the processes remembered while they run. Only lost exits
	// or a huge tree reach it; a failure is then drawn without its ancestors.
	maxLive = 1 << 15
	// maxDepth bounds a chain of ancestors, which a process that keeps forking
	// and exiting would otherwise grow for ever.
	maxDepth = 16
	// maxFailures bounds the failures drawn. The latest are kept, since they
	// are the likeliest to say why the tree ended.
	maxFailures = 20
)

// Summary counts events and remembers the failed branches of the tree, in
// bounded memory. The zero value is ready. It is not safe for concurrent use.
type Summary struct {
	Forks, Execs, Exits int
	// Failed counts the exits by a signal or with a non-zero code.
	Failed int

	live      map[int]*process
	failures  []*process
	lateLinks int
}

// process points only upwards, so a branch is freed once nothing in it is
// running or among the failures.
type process struct {
	pid  int
	comm string
	// seen is false for a process known only as another's parent.
	seen   bool
	parent *process
	// skipped counts the generations left out between it and parent.
	skipped int
	failure *Event
}

// Add takes the next event.
func (s *Summary) Add(event Event) {
	switch event.Kind {
	case Fork:
		s.Forks++
		// A PID that is still here has been reused, and its exit was lost.
		delete(s.live, event.PID)
		s.observe(event)
	case Exec:
		s.Execs++
		s.observe(event)
	case Exit:
		s.Exits++
		exited := s.observe(event)
		delete(s.live, event.PID)
		if event.Failed() {
			s.addFailure(exited, event)
		}
	}
}

func (s *Summary) addFailure(failed *process, exit Event) {
	s.Failed++
	failed.failure = &exit
	if len(s.failures) == maxFailures {
		s.failures = append(s.failures[:0], s.failures[1:]...)
	}
	s.failures = append(s.failures, failed)
}

// observe returns the event's process. It stays under the first parent seen,
// which says more than the reaper that later adopts it.
func (s *Summary) observe(event Event) *process {
	p, known := s.find(event.PID)
	p.comm = event.Comm
	if p.seen {
		return p
	}
	p.seen = true
	if known {
		// Giving a parent to a process that has children already lengthens their chains, which
		// maxDepth does not notice. So such links have a bound of their own.
		if s.lateLinks == maxLive {
			return p
		}
		s.lateLinks++
	}
	parent, _ := s.find(event.PPID)
	p.placeUnder(parent)
	return p
}

func (s *Summary) find(pid int) (p *process, known bool) {
	p, known = s.live[pid]
	if known {
		return p, true
	}
	if s.live == nil {
		s.live = make(map[int]*process)
	}
	p = &process{pid: pid}
	if len(s.live) < maxLive {
		s.live[pid] = p
	}
	return p, false
}

func (p *process) placeUnder(parent *process) {
	depth := 0
	for ancestor := parent; ancestor != nil; ancestor = ancestor.parent {
		if ancestor == p {
			return // PID reuse and lost events can describe a loop
		}
		depth++
	}
	if depth > maxDepth {
		p.parent, p.skipped = parent.parent, parent.skipped+1
		return
	}
	p.parent = parent
}
