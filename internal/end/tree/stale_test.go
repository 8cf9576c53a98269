package tree_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/diewith/diewith/internal/end/tree"
	"github.com/diewith/diewith/internal/sys/proc"
	"github.com/diewith/diewith/test/testbed"
)

func TestProcessProvesOnlyTheGroupThatItIsInNow(t *testing.T) {
	b := testbed.New(t)
	_, known := witness(b)
	_, stranger := witness(b)
	if tree.GroupKnownBy(known.PGID, known.Identity).Prove(nil) == nil {
		t.Error("it does not prove its own group")
	}
	if tree.GroupKnownBy(stranger.PGID, known.Identity).Prove(nil) != nil {
		t.Error("it proves a group that it is not in")
	}
}

func TestHeldSessionIsGivenUpOnceAStrangerHasItsNumber(t *testing.T) {
	b := testbed.New(t)
	_, leader := witness(b)
	snapshot := tree.NewTable(leader.Birth)
	b.Check(snapshot.Refresh())
	for id, want := range map[proc.Identity]int{leader.Identity: 1, earlier(leader.Identity): 0} {
		tracked := tree.Track(tree.Signature{SessionLeader: id}, snapshot)
		tracked.SessionHeld = true
		if found := pidsOf(tracked); len(found) != want {
			t.Errorf("the session of %+v has the members %v; %+v leads it now", id, found, leader.Identity)
		}
	}
}

// A sweep's snapshot reaches back to its oldest run, so it holds such processes.
func TestMarkerOfAProcessOlderThanTheKeeperDoesNotCount(t *testing.T) {
	b := testbed.New(t)
	run := filepath.Base(b.Dir)
	_, marked := witness(b, tree.MarkerVariable+"="+run)
	snapshot := tree.NewTable(marked.Birth)
	b.Check(snapshot.Refresh())
	for birth, want := range map[proc.Birth]int{marked.Birth: 1, marked.Birth + 5: 0} {
		evidence := tree.Signature{Run: run, Keeper: proc.Identity{Birth: birth}, User: os.Getuid()}
		if found := pidsOf(tree.Track(evidence, snapshot)); len(found) != want {
			t.Errorf("a keeper born at %d has the members %v; %+v is marked", birth, found, marked.Identity)
		}
	}
}
