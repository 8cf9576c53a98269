package snapshot

import (
	"maps"
	"time"

	"github.com/diewith/diewith/internal/sys/proc"
)

// Fact is one thing to know about a process that its row does not say. Each is a
// package's variable, and a snapshot knows it by its address.
type Fact[T any] struct {
	// Read may be nil for a fact that is only asked for with ReadBy.
	Read func(proc.Info) T
	// Lasting says that only an exec changes it, so it is kept from one Load to the next.
	Lasting bool
}

// Of returns the fact about a process, which is read if the snapshot lacks it. Several
// goroutines may ask at once.
func (f *Fact[T]) Of(s *Snapshot, process proc.Info) T { return f.ReadBy(s, process, f.Read) }

// ReadBy is Of with the caller's own way to read it.
func (f *Fact[T]) ReadBy(s *Snapshot, process proc.Info, read func(proc.Info) T) T {
	s.factsLock.Lock()
	known, found := s.facts[f].(*values[T])
	if !found {
		known = &values[T]{lasting: f.Lasting, byProcess: map[key]value[T]{}}
		s.addFact(f, known)
	}
	fact, found := known.byProcess[keyOf(process)]
	s.factsLock.Unlock()
	if found {
		return fact.is
	}
	fact.is = read(process)
	s.factsLock.Lock()
	defer s.factsLock.Unlock()
	fact.settled = s.isSettled(process)
	known.byProcess[keyOf(process)] = fact
	return fact.is
}

func (s *Snapshot) addFact(fact any, known memory) {
	if s.facts == nil {
		s.facts = map[any]memory{}
	}
	s.facts[fact] = known
}

// isSettled reports whether a process is too old to be between its fork and its exec.
func (s *Snapshot) isSettled(process proc.Info) bool {
	if s.taken == (proc.Mark{}) {
		s.taken = proc.Now()
	}
	return s.taken.Age(process.Identity) > time.Second
}

// key changes when a process is adopted or changes its name, so its facts are then read afresh.
type key struct {
	proc.Identity
	parent int
	name   string
}

func keyOf(process proc.Info) key { return key{process.Identity, process.PPID, process.Name} }

type value[T any] struct {
	is      T
	settled bool
}

// memory is the values of one fact.
type memory interface {
	// forget drops what a new reading may have outdated.
	forget(*Snapshot)
}

type values[T any] struct {
	lasting   bool
	byProcess map[key]value[T]
}

func (v *values[T]) forget(s *Snapshot) {
	// For a screen, each Load forgets a fifth of the values, and at most 50.
	const shortestCycle, mostPerLoad = 5, 50
	cycle := max(shortestCycle, len(v.byProcess)/mostPerLoad)
	maps.DeleteFunc(v.byProcess, func(k key, fact value[T]) bool {
		isDue := !v.lasting && (!s.ForShowing || k.PID%cycle == s.loads%cycle)
		return isDue || !fact.settled || keyOf(s.At(k.PID)) != k
	})
}

var (
	owners     = Fact[int]{Read: readOwner}
	activities = Fact[proc.Activity]{Read: readActivity}
)

// Owner returns a process's real user ID, or -1 if that cannot be read.
func (s *Snapshot) Owner(process proc.Info) int { return owners.Of(s, process) }

func readOwner(process proc.Info) int {
	user, err := proc.Owner(process.PID)
	if err != nil {
		return -1
	}
	return user
}

// Activity is zero if it cannot be read.
func (s *Snapshot) Activity(process proc.Info) proc.Activity { return activities.Of(s, process) }

func readActivity(process proc.Info) proc.Activity {
	activity, _ := proc.ReadActivity(process.PID)
	return activity
}
