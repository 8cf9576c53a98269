package diewith_test

import (
	"fmt"
	"os"
	"os/exec"
	"testing"

	"github.com/diewith/diewith"
	"github.com/diewith/diewith/test/testbed"
)

func (h *host) runLimited(script string, options diewith.Options) (diewith.Result, int) {
	h.t.Helper()
	cmd := exec.Command("sh", "-c", script, testbed.Program("hog", "test/hog"))
	cmd.ExtraFiles, options.LogFile = h.theirs, os.DevNull
	process, err := h.Group.Start(cmd, options)
	h.Check(err)
	return process.Result(), exitCode(process.Wait())
}

func TestACommandOverItsLimitIsNoSuccess(t *testing.T) {
	result, code := newHost(t).runLimited(`exec "$0" survive take 40 termed`, diewith.Options{MaxMemory: 32 << 20})
	if code != 122 || result.Reason != "max-memory" || result.Code != 0 || result.PeakMemory <= 32<<20 || result.PeakProcesses != 1 {
		t.Errorf("got the status %d and %+v", code, result)
	}
}

func TestTheResultComesAfterMoreLimitEventsThanAPipeHolds(t *testing.T) {
	// Each event has the job's command line.
	script := fmt.Sprintf(`for i in 1 2 3; do "$0" setsid fork 6 hold %040000d; done; exit 5`, 0)
	result, code := newHost(t).runLimited(script, diewith.Options{MaxProcesses: 4})
	if code != 5 || result.Reason != "command" || result.Code != 5 || result.PeakProcesses <= 4 {
		t.Errorf("got the status %d and %+v", code, result)
	}
}
