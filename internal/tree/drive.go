package tree

import (
	"context"
	"time"

	"github.com/diewith/diewith/internal/stop"
)

// killGap bounds the pause after SIGKILL. The pacer would rest for as long as
// the pass took, which is long after a thousand trees have died.
const killGap = 10 * time.Millisecond

// Drive runs the stop sequence over processes that are not our descendants, so
// that only passes tell how it goes. pass makes one, with SIGKILL if kill is
// set. A done ctx cuts the grace period short.
func Drive(ctx context.Context, grace time.Duration, judge Judge, pass func(kill bool) Census) {
	var (
		policy   = stop.Policy{Grace: grace}
		start    = time.Now()
		state    stop.State
		deadline time.Duration
		pacer    Pacer
	)
	fire := func(event stop.Event) {
		step := policy.Next(state, event)
		state = step.State
		if step.Actions&stop.Arm != 0 && state.Timed {
			deadline = time.Since(start) + min(step.Wait, stop.Forever/2)
		}
	}
	for fire(stop.CommandExit); ; {
		began, killing := time.Since(start), state.Phase == stop.Killing
		census := pass(killing)
		pacer.Passed(began, time.Since(start), census, false)
		if event, found := judge.Verdict(census); found {
			fire(event)
		}
		if state.Timed && killing && time.Since(start) >= deadline {
			fire(stop.Deadline)
		}
		if state.Phase == stop.Done {
			return
		}
		if judge.Unsure() {
			continue
		}
		due, cancelled := pacer.Due(), ctx.Done()
		if killing {
			due, cancelled = min(due, time.Since(start)+killGap), nil
		}
		if state.Timed {
			due = min(due, deadline)
		}
		select {
		case <-cancelled:
			fire(stop.Force)
		case <-time.After(due - time.Since(start)):
			if state.Timed && !killing && time.Since(start) >= deadline {
				fire(stop.Deadline)
			}
		}
	}
}

// Add merges the census of another tree.
func (c *Census) Add(other Census) {
	c.Live += other.Live
	c.Denied += other.Denied
	c.Fresh += other.Fresh
	c.Spared += other.Spared
	c.Calm = c.Calm && other.Calm
}
