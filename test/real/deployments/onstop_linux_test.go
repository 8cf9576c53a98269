package deployments

import (
	"testing"
	"time"

	"github.com/diewith/diewith/test/testbed"
)

// docker stop takes just over 10 s for a container that ignores SIGTERM.
func TestOnStopHasThirtySeconds(t *testing.T) {
	t.Parallel()
	b := testbed.New(t)
	b.Patience *= 2
	began := time.Now()
	b.WantExit(b.Run(testbed.Diewith(), "--on-stop", "sleep 10.5; echo ran >log; sleep 600", "--", "true"), 0, "ended after 30s")
	b.WantFile("log", "ran\n")
	if time.Since(began) < 30*time.Second {
		t.Errorf("it was ended after %v", time.Since(began))
	}
}
