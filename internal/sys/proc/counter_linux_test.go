//go:build !model

package proc

import (
	"os"
	"slices"
	"strconv"
	"testing"
)

func TestProcessesSinceListsANewProcessButNotItsThreads(t *testing.T) {
	// On a busy machine the numbers can run too far, or come round.
	eventually(t, "a short range of PIDs", func() bool {
		then := ReadCounter(Counter{})
		child := start(t, command(t, "idle"))
		pids, known := ReadCounter(then).ProcessesSince(then)
		for _, thread := range append(must(NumberedEntries("/proc/"+strconv.Itoa(child)+"/task"))(t), os.Getpid()) {
			if known && slices.Contains(pids, thread) != (thread == child) {
				t.Errorf("got %v for the child %d, which is wrong about %d", pids, child, thread)
			}
		}
		return known
	})
}
