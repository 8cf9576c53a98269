package drive

import (
	"github.com/diewith/diewith/internal/end/stop"
	"github.com/diewith/diewith/internal/end/tree"
)

// judge turns a series of scans into events for the stop sequence.
type judge struct {
	// reaper says that the caller learns from wait when no process is left, so
	// that a scan which finds none proves nothing.
	reaper bool
	// contained says that the kernel can end what we may not signal.
	contained bool

	// settled counts the steady scans in a row that found nothing to signal.
	settled int
	// fewest is the number of live processes at the last scan that made progress.
	fewest  int
	counted bool
}

// verdict returns the event that a scan amounts to, if any.
func (j *judge) verdict(census tree.Census) (event stop.Event, found bool) {
	if census.Steady && census.Live == census.Denied {
		j.settled++
	} else {
		j.settled = 0
	}
	// Killing the children of a process that we may not signal is no progress,
	// since it can make more for ever.
	progress := census.Live < j.fewest || census.Fresh > 0 && census.Denied == 0 || census.Finishing > 0
	if progress || !j.counted {
		j.fewest, j.counted = census.Live, true
	}
	switch {
	// It takes two scans, because one can miss a process that forks and exits.
	case j.settled >= 2 && census.Live == 0 && (!j.reaper || census.Spared > 0):
		return stop.Empty, true
	case j.settled >= 2 && census.Live > 0 && !j.contained:
		return stop.Stuck, true
	case progress:
		return stop.Progress, true
	}
	return 0, false
}

// unsure reports whether one more scan, made at once, would give a verdict.
func (j *judge) unsure() bool { return j.settled == 1 }
