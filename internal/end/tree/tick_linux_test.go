package tree_test

import (
	"errors"
	"os"
	"syscall"
	"testing"

	"github.com/diewith/diewith/internal/end/tree"
	"github.com/diewith/diewith/internal/sys/proc"
	"github.com/diewith/diewith/test/testbed"
)

func TestSuccessorBornInTheSameTickIsAStranger(t *testing.T) {
	if !testbed.InOwnNamespace(t) {
		return
	}
	old, successor := testbed.New(t).ReuseWithinTick(t)
	if !old.Gone() {
		t.Error("the first holder of the PID seems to be alive")
	}
	if err := tree.Known(old).Signal(syscall.SIGKILL); !errors.Is(err, os.ErrProcessDone) {
		t.Errorf("a signal to the first holder gave %v", err)
	}
	snapshot := tree.NewTable(old.Birth)
	if err := snapshot.Refresh(); err != nil {
		t.Fatal(err)
	}
	if found := pidsOf(tree.Track(tree.Signature{Command: old, Survivors: []proc.Identity{old}}, snapshot)); len(found) > 0 {
		t.Errorf("the first holder's run has the members %v", found)
	}
	if successor.Gone() {
		t.Error("the successor was ended")
	}
}
