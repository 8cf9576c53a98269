package watch_test

import (
	"os"
	"testing"

	"github.com/diewith/diewith/internal/end/watch"
	"github.com/diewith/diewith/test/testbed"
)

func TestPinnedParentMustStillBeOurParent(t *testing.T) {
	b := testbed.New(t)
	b.Check(watch.Confirm(watch.Target{PID: os.Getppid(), Role: watch.Parent}, watch.Options{}))
	successor := b.Start(testbed.Act("hold")...).PID
	if watch.Confirm(watch.Target{PID: successor, Role: watch.Parent}, watch.Options{}) == nil {
		t.Error("a process that is not our parent is watched as the launcher")
	}
}

func TestStrangerWithTheFrontsPIDSaysNothingOfTheLauncher(t *testing.T) {
	b := testbed.New(t)
	plan, err := watch.Resolve(watch.Options{Backend: watch.Poll})
	b.Check(err)
	plan.Child = b.Start(testbed.Act("hold")...).PID
	set, err := watch.Start(plan, nil)
	b.Check(err)
	if dead, found := set.Check(); found {
		t.Errorf("%s is taken for dead", dead)
	}
}
