package drive

import (
	"testing"
	"time"
)

func TestScansAfterForksKeepToTheirShare(t *testing.T) {
	const cost, span = 2 * time.Millisecond, 1000 * time.Second
	var (
		pacer        forkPacer
		burst, total time.Duration
	)
	start := time.Hour
	for at := start; at < start+span; at = max(at+cost, pacer.due()) {
		pacer.charge(at, cost)
		total += cost
		if at == start+burst {
			burst = total
		}
	}
	if burst < forkBurst || total > forkBurst+span/forkShare+2*cost {
		t.Errorf("scans took %v without a pause, and %v of %v in all", burst, total, span)
	}
}
