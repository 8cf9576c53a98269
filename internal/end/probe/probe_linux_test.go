package probe_test

import (
	"syscall"
	"testing"

	"github.com/diewith/diewith/internal/end/probe"
)

func TestExitingChildHasExitedAndCanLeadAGroup(t *testing.T) {
	child, err := probe.Exiting()
	if err != nil {
		t.Fatal(err)
	}
	pid := child.Info().PID
	err = syscall.Setpgid(pid, pid)
	child.Wait()
	if err != nil || child.Status().Code() != 0 {
		t.Errorf("setpgid gave %v, and the child %+v", err, child.Status())
	}
}
