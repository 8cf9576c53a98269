package tree_test

import (
	"os"
	"slices"
	"syscall"
	"testing"

	"github.com/diewith/diewith/internal/end/tree"
	"github.com/diewith/diewith/test/testbed"
)

// family starts a session leader with one child.
func family(b *testbed.Bed) (parent, child testbed.Pinned) {
	ready := b.Start(testbed.Act("spawn [ say ready hold ] hold")...).Expect("ready")
	return b.Pin(ready.PPID), b.Pin(ready.PID)
}

func TestDescendantNeedsItsSerialOrElseItsStartTimeAndItsParent(t *testing.T) {
	b := testbed.New(t)
	_, child := family(b)
	b.Check(tree.Descendant(child.Info).Signal(0))
	older, anothers := child.Info, child.Info
	older.Identity = earlier(child.Identity)
	anothers.PPID, anothers.Serial, older.Serial = os.Getppid(), 0, 0
	if sameTick := child.Info; child.Serial != 0 {
		sameTick.Serial--
		wantRefused(t, tree.Descendant(sameTick))
	}
	wantRefused(t, tree.Descendant(older))
	wantRefused(t, tree.Descendant(anothers))
}

func TestChildIsProvedOnlyByItsOwnLiveParent(t *testing.T) {
	b := testbed.New(t)
	parent, child := family(b)
	_, unrelated := witness(b)
	if member, _ := tree.Prove(child.PID, tree.Known(parent.Identity)); member == nil {
		t.Error("its parent does not prove it")
	}
	if member, _ := tree.Prove(child.PID, tree.Known(earlier(parent.Identity))); member != nil {
		t.Error("an earlier process with its parent's PID proves it")
	}
	if member, _ := tree.Prove(child.PID, tree.Known(unrelated.Identity)); member != nil {
		t.Error("an unrelated process proves it")
	}
}

func TestProcessFoundByItsSessionMustStillBeInIt(t *testing.T) {
	b := testbed.New(t)
	_, process := witness(b)
	b.Check(tree.InSession(process.PID, process.SID).Signal(0))
	wantRefused(t, tree.InSession(process.PID, b.Pin(os.Getpid()).SID))
}

func TestSessionThatTheRunStartedInProvesNothing(t *testing.T) {
	parent, child := family(testbed.New(t))
	for outer, want := range map[int]bool{0: true, parent.SID: false} {
		if found := pidsOf(tree.Probed(parent.PID, outer)); slices.Contains(found, child.PID) != want {
			t.Errorf("with outer session %d the members are %v; the grandchild is %d", outer, found, child.PID)
		}
	}
}

func TestGroupThatTheChildHasLeftIsNotSignalled(t *testing.T) {
	p, stranger := witness(testbed.New(t))
	child, pinned := spawn(t, "kill -STOP $$")
	child.Group = stranger.PGID
	child.SignalGroup(syscall.SIGKILL)
	pinned.Signal(syscall.SIGKILL)
	child.Wait()
	stranger.Signal(syscall.SIGUSR1)
	p.Expect("got-USR1")
}

func TestGroupThatWasSeenEmptyIsForgotten(t *testing.T) {
	if !testbed.InOwnNamespace(t) {
		return
	}
	child, old := spawn(t, "exit 0")
	finder := tree.LastResort(child, true)
	child.Wait()
	pidsOf(finder)
	testbed.OfferPID(t, old.PID)
	successor, stranger := spawn(t, "kill -STOP $$")
	defer successor.Wait()
	defer stranger.Signal(syscall.SIGKILL)
	testbed.NeedPID(t, stranger.PID, old.PID)
	if found := pidsOf(finder); len(found) > 0 {
		t.Errorf("the members are %v", found)
	}
}
