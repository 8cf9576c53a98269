package tree_test

import (
	"os"
	"slices"
	"syscall"
	"testing"

	"github.com/diewith/diewith/internal/end/tree"
	"github.com/diewith/diewith/internal/sys/proc"
	"github.com/diewith/diewith/test/testbed"
)

// earlier is the identity of a process that had the same PID before this one.
func earlier(id proc.Identity) proc.Identity { return proc.Identity{PID: id.PID, Birth: id.Birth - 5} }

func TestKnownProcessIsCheckedAgainBeforeItsSignal(t *testing.T) {
	p, process := witness(testbed.New(t))
	wantRefused(t, tree.Known(earlier(process.Identity)))
	if err := tree.Known(process.Identity).Signal(syscall.SIGUSR1); err != nil {
		t.Fatal(err)
	}
	p.Expect("got-USR1")
}

func TestOnlyOurParentIsSignalledAsOurParent(t *testing.T) {
	_, process := witness(testbed.New(t))
	wantRefused(t, tree.OwnParent(process.PID))
	if err := tree.OwnParent(os.Getppid()).Signal(0); err != nil {
		t.Error(err)
	}
}

func TestReclaimTakesNoStrangerForTheCommand(t *testing.T) {
	// Our own child has the number, as an inherited one might in a front.
	_, process := witness(testbed.New(t))
	command := tree.Reclaim(proc.Info{Identity: earlier(process.Identity)})
	if command.Member() != nil || command.SignalGroup(0) {
		t.Errorf("%T can be signalled", command)
	}
}

func TestEmptyRunIDMatchesNoMarker(t *testing.T) {
	b := testbed.New(t)
	_, marked := witness(b, tree.MarkerVariable+"=,abc,")
	snapshot := tree.NewTable(marked.Birth)
	b.Check(snapshot.Refresh())
	for run, want := range map[string]bool{"": false, "abc": true, "ab": false} {
		found := pidsOf(tree.Track(tree.Signature{Run: run, Keeper: proc.Identity{Birth: marked.Birth}, User: os.Getuid()}, snapshot))
		if slices.Contains(found, marked.PID) != want {
			t.Errorf("run %q has the members %v; the marked process is %d", run, found, marked.PID)
		}
	}
}

func TestGroupWithoutAHandleNeedsAKnownMember(t *testing.T) {
	if !testbed.Portable {
		t.Skip("a handle pins the group here")
	}
	b := testbed.New(t)
	p := b.Start(testbed.Act("group [ say leader line spawn [ say ready hold ] exit 0 ] wait say reaped hold")...)
	group := tree.PinGroup(p.Expect("leader").PID, func() []proc.Info { return nil })
	member := group.Prove(nil)
	p.Send("")
	unknown := b.Pin(p.Expect("ready").PID)
	p.Expect("reaped")
	wantRefused(t, member)
	if group.Prove([]proc.Info{unknown.Info}) != nil {
		t.Error("a process that was never seen in the group proves it")
	}
}

func TestProcessThatExitedAfterItWasFoundIsNotReportedAsEnded(t *testing.T) {
	b := testbed.New(t)
	p := b.Start(testbed.Shell(`exec 6<&0; sh -c 'echo ready $$ >&3; read line' <&6 & exec cat <&4`)...) // cat reaps nothing
	child := b.Pin(p.Expect("ready").PID)
	p.Send("")
	child.AwaitGone()
	if err := syscall.Kill(child.PID, 0); err != nil {
		t.Fatalf("there is no zombie: %v", err)
	}
	ender := tree.NewEnder(&only{child.Identity}, tree.Options{})
	ender.AskAll(tree.Turn{Signal: syscall.SIGTERM})
	if ender.Aftermath().Ended.Count != 0 {
		t.Errorf("the stop reports %+v", ender.Aftermath())
	}
}
