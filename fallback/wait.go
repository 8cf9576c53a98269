package fallback

import (
	"context"
	"fmt"
	"os"
	"time"
)

// backstop is how often a process is checked although kqueue is watching it.
const backstop = 2 * time.Second

// Wait returns nil once the process is gone, or ctx's error if that ends
// first. The process need not be a child, and is not reaped.
//
// It checks every interval, which must be positive. Where kqueue can watch the
// process, the exit wakes Wait at once and the checks slow to one in 2 seconds.
func (p Process) Wait(ctx context.Context, interval time.Duration) error {
	if interval <= 0 {
		return fmt.Errorf("poll interval %v is not positive: %w", interval, os.ErrInvalid)
	}
	if p.sleepUntilExit(ctx, max(interval, backstop)) {
		return nil
	}
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for !p.Gone() {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-ticker.C:
		}
	}
	return nil
}
