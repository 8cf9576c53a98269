package limit

import (
	"maps"
	"slices"
	"time"

	"github.com/diewith/diewith/internal/sys/proc"
)

// A process has grown "lately" if it took part in the run's most recent growth, up to a tenth of the
// limit. A slow leak takes long to grow that much, so growth over half a minute old counts only until
// a hundredth of the limit has been found.
const (
	recentShare, leastShare = 10, 100
	recentTime              = 30 * time.Second
)

// growth remembers the order in which a run's processes grew. Only a rise above a
// process's own peak counts, so a heap that swings up and down is not growing.
type growth struct {
	peaks map[proc.Identity]uint64
	// steps is oldest first.
	steps []step
}

// step is the growth that one sample found, or several that found little.
type step struct {
	at    time.Duration
	rises map[proc.Identity]uint64
	total uint64
}

// record takes what each process holds now. inherited gives how much of that a process
// had from its parent, and is asked when a process is first seen.
func (g *growth) record(at time.Duration, limit uint64, rows []proc.Info, holds, inherited func(proc.Info) uint64) {
	peaks, rises := make(map[proc.Identity]uint64, len(rows)), map[proc.Identity]uint64{}
	for _, row := range rows {
		peak, known := g.peaks[row.Identity]
		if !known {
			peak = inherited(row)
		}
		peaks[row.Identity] = max(peak, holds(row))
		if holds(row) > peak {
			rises[row.Identity] = holds(row) - peak
		}
	}
	g.peaks = peaks
	if len(rises) == 0 {
		return
	}
	// Joining the small steps bounds their number.
	if last := len(g.steps) - 1; last < 0 || g.steps[last].total >= limit/1000 {
		g.steps = append(g.steps, step{rises: map[proc.Identity]uint64{}})
	}
	newest := &g.steps[len(g.steps)-1]
	for id, rise := range rises {
		newest.at, newest.rises[id] = at, newest.rises[id]+rise
	}
	g.forget(limit)
}

// forget drops the processes that have gone, and the steps before the last limit's worth.
func (g *growth) forget(limit uint64) {
	var since uint64
	for i := range slices.Backward(g.steps) {
		s := &g.steps[i]
		maps.DeleteFunc(s.rises, func(id proc.Identity, _ uint64) bool { _, alive := g.peaks[id]; return !alive || since > limit })
		s.total = 0
		for _, rise := range s.rises {
			s.total += rise
		}
		since += s.total
	}
	g.steps = slices.DeleteFunc(g.steps, func(s step) bool { return s.total == 0 })
}

// lately returns how much each living process has grown lately. An estimate also rises for pages
// that a process only shares, so no process counts as having grown by more than it holds.
func (g *growth) lately(now time.Duration, limit uint64, holds map[proc.Identity]float64) map[proc.Identity]float64 {
	g.forget(limit)
	grew, found := map[proc.Identity]float64{}, 0.0
	for _, s := range slices.Backward(g.steps) {
		wanted := max(float64(limit)/recentShare, 1)
		if now-s.at > recentTime {
			wanted = max(float64(limit)/leastShare, 1)
		}
		if found >= wanted {
			break
		}
		rises, total := map[proc.Identity]float64{}, 0.0
		for id, rise := range s.rises {
			rises[id] = min(float64(rise), holds[id]-grew[id])
			total += rises[id]
		}
		// Nothing says who came first within a step, so each gets its share of what is still wanted.
		share := min((wanted-found)/total, 1)
		for id, rise := range rises {
			grew[id] += share * rise
		}
		found += share * total
	}
	return grew
}
