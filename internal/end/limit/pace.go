package limit

import (
	"time"

	"github.com/diewith/diewith/internal/sys/usage"
)

// fastestGrowth is for each second. A run is looked at as often as it could use up its
// headroom at this rate.
func (r resource) fastestGrowth() float64 {
	if r == memory {
		return 4 << 30
	}
	return 2500
}

const (
	shortestPause = 50 * time.Millisecond
	longestPause  = 500 * time.Millisecond
	// hurriedPause is the least between samples of a run that is about to pass a limit.
	hurriedPause = 10 * time.Millisecond
)

// Samples take one part of a core in calmShare while half of each limit is free,
// and rise to one in tightShare. A tree that is changing gets one in busyShare, and
// so does one so large that it would otherwise go unseen for over longestUnseen.
const (
	calmShare, busyShare, tightShare = 1250, 100, 50
	longestUnseen                    = 5 * time.Second
)

// pacer says when to sample. A sample costs more the larger the tree is, so between
// samples it glances at the machine's level: the run has not used up its headroom
// until the machine has grown by that much, unless others shrank at the same time.
// Times are measured from the start of the run.
type pacer struct {
	limits Limits

	// These describe the last sample.
	sampled, cost time.Duration
	held          Amount
	// sampleDue and glanceDue are when to do each. glanceDue may be the later.
	sampleDue, glanceDue time.Duration
	pause                time.Duration
	// lowest is the machine's lowest level since the last sample.
	lowest usage.Level
	// alarmed says that the machine's level asked for the coming sample, and
	// falseAlarms counts those in a row that turned out to be others' doing.
	alarmed     bool
	falseAlarms int
}

func (p *pacer) due() time.Duration { return min(p.sampleDue, p.glanceDue) }

func (p *pacer) headroom(r resource) uint64 {
	limit := r.of(Amount(p.limits))
	return limit - min(limit, r.of(p.held))
}

// record takes a sample that began at a time, with the machine at a level, and
// that has taken cost of processor time.
func (p *pacer) record(at, cost time.Duration, held Amount, level usage.Level) {
	before := *p
	p.sampled, p.cost, p.held, p.lowest, p.alarmed = at, cost, held, level, false
	p.pause = min(longestPause, at/2) // a tree takes shape early
	share, untilFull, grew := float64(calmShare), float64(time.Hour), false
	if differs(before.held.Memory, held.Memory) || differs(before.held.Processes, held.Processes) {
		share = busyShare
	}
	for _, r := range resources {
		limit, headroom := float64(r.of(Amount(p.limits))), float64(p.headroom(r))
		if limit == 0 {
			continue
		}
		p.pause = time.Duration(min(float64(p.pause), headroom/r.fastestGrowth()*float64(time.Second)))
		share = min(share, 2*calmShare*headroom/limit)
		if growth := float64(r.of(held)) - float64(r.of(before.held)); growth > 0 {
			untilFull = min(untilFull, float64(at-before.sampled)*headroom/growth)
			grew = grew || growth > float64(before.headroom(r))/4
		}
	}
	switch {
	case grew || !before.alarmed:
		p.falseAlarms = 0
	default:
		p.falseAlarms++
	}
	// Even a glance costs too much to take that often of a run that is calm.
	p.pause = max(p.pause, shortestPause)
	if share > calmShare/2 {
		p.pause = max(p.pause, 2*shortestPause)
	}
	affordable := min(time.Duration(max(share, tightShare))*cost, max(longestUnseen, busyShare*cost))
	p.sampleDue = max(at+min(max(p.pause, affordable), time.Duration(untilFull)), p.earliest())
	p.glanceDue = at + p.pause
	if level == (usage.Level{}) || p.sampleDue < p.glanceDue+p.pause/2 {
		p.glanceDue = p.sampleDue
	}
}

// differs reports whether a figure has changed by over a fiftieth.
func differs(before, now uint64) bool { return max(before, now)-min(before, now) > before/50 }

// earliest keeps a busy machine, or a run that swings near its limit, from making
// the samples a burden of their own.
func (p *pacer) earliest() time.Duration {
	return p.sampled + max(hurriedPause, p.cost*time.Duration(min(3<<min(p.falseAlarms, 8), tightShare)))
}

// Any machine's level moves by this much all the time. A run that grows by less is
// left to the next sample.
const memoryNoise, taskNoise = 32 << 20, 24

func aboveNoise(rise, noise uint64) uint64 {
	if rise < noise {
		return 0
	}
	return rise
}

// glance takes the machine's level, and may bring the next sample forward.
func (p *pacer) glance(at time.Duration, level usage.Level) {
	p.lowest = usage.Level{Memory: min(p.lowest.Memory, level.Memory), Tasks: min(p.lowest.Tasks, level.Tasks)}
	risen := Amount{Memory: aboveNoise(level.Memory-p.lowest.Memory, memoryNoise), Processes: aboveNoise(level.Tasks-p.lowest.Tasks, taskNoise)}
	mayHold := Amount{Memory: p.held.Memory + risen.Memory, Processes: p.held.Processes + risen.Processes}
	p.glanceDue = at + p.pause
	for _, r := range resources {
		// The pause shrinks with what may be left.
		if limit := r.of(Amount(p.limits)); limit != 0 && r.of(risen) != 0 {
			untilFull := time.Duration(float64(limit-min(limit, r.of(mayHold))) / r.fastestGrowth() * float64(time.Second))
			p.glanceDue = min(p.glanceDue, at+max(untilFull, 2*hurriedPause))
		}
	}
	if p.limits.passedBy(mayHold, memory) || p.limits.passedBy(mayHold, processes) {
		p.alarmed, p.sampleDue = true, min(p.sampleDue, p.earliest())
		p.glanceDue = p.sampleDue
	}
}

// postpone is for a sample whose exact figures have yet to come, and may never.
func (p *pacer) postpone(at, cost time.Duration) {
	p.sampleDue = at + max(longestPause, tightShare*cost)
	p.glanceDue = p.sampleDue
}
