package tree

import "github.com/diewith/diewith/internal/stop"

// Judge turns a series of censuses into events for the stop sequence.
type Judge struct {
	// Reaper says that the caller learns from wait when no process is left, so
	// that a walk which finds none proves nothing.
	Reaper bool
	// Contained says that the kernel can end what we may not signal.
	Contained bool

	// settled counts the calm passes in a row that found nothing to act on.
	settled int
	// fewest is the number of live processes at the last progress.
	fewest  int
	counted bool
}

// Verdict returns the event that a pass amounts to, if any.
func (j *Judge) Verdict(census Census) (event stop.Event, found bool) {
	if census.Calm && census.Live == census.Denied {
		j.settled++
	} else {
		j.settled = 0
	}
	// Killing the children of a process that we may not signal is no progress,
	// since it can make more for ever.
	progress := census.Live < j.fewest || census.Fresh > 0 && census.Denied == 0
	if progress || !j.counted {
		j.fewest, j.counted = census.Live, true
	}
	switch {
	// One pass proves nothing: a process may have moved behind it.
	case j.settled >= 2 && census.Live == 0 && (!j.Reaper || census.Spared > 0):
		return stop.Empty, true
	case j.settled >= 2 && census.Live > 0 && !j.Contained:
		return stop.Stuck, true
	case progress:
		return stop.Progress, true
	}
	return 0, false
}

// Unsure reports whether one more pass, made at once, would give a verdict.
func (j *Judge) Unsure() bool { return j.settled == 1 }
