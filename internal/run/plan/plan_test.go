package plan

import (
	"testing"
	"time"

	"github.com/diewith/diewith/internal/end/stop"
)

func TestOnStopGetsThirtySecondsOrALongerGracePeriod(t *testing.T) {
	for grace, want := range map[time.Duration]time.Duration{
		0: 30 * time.Second, stop.DefaultGrace: 30 * time.Second, time.Minute: time.Minute, stop.Forever: stop.Forever,
	} {
		hook := (&Request{OnStop: "true", Grace: grace}).hook()
		if run, err := ParseReexec(hook.Args); err != nil || run.Request.Timeout != want || hook.Limit != want {
			t.Errorf("a grace period of %v gave %v and %v (%v), want %v", grace, run.Request.Timeout, hook.Limit, err, want)
		}
	}
}
