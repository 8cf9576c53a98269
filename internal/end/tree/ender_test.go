package tree_test

import (
	"syscall"
	"testing"
	"time"

	"github.com/diewith/diewith/internal/end/tree"
	"github.com/diewith/diewith/internal/sys/proc"
	"github.com/diewith/diewith/test/testbed"
)

// only is a finder of one process, which a test can replace between scans.
type only struct{ proc.Identity }

func (o *only) Walk(visit func(*tree.Member)) (steady bool) {
	visit(tree.Known(o.Identity))
	return true
}

func TestMemberWithThePIDOfOneThatWasAskedIsAskedToo(t *testing.T) {
	p, process := witness(testbed.New(t))
	finder := &only{earlier(process.Identity)}
	ender := tree.NewEnder(finder, tree.Options{})
	ender.NoteAsked(0, syscall.SIGUSR1) // a known process's row has no group
	finder.Identity = process.Identity
	if census := ender.AskAll(tree.Turn{Signal: syscall.SIGUSR1}); census.Fresh != 1 {
		t.Fatalf("the scan found %+v", census)
	}
	p.Expect("got-USR1")
}

func TestNewProcessGetsTimeToBecomeSpared(t *testing.T) {
	b := testbed.New(t)
	b.Eventually("a scan is over before the process has settled", func() bool {
		mark := proc.Now()
		_, process := witness(b)
		ender := tree.NewEnder(&only{process.Identity}, tree.Options{Spare: tree.SpareRules{Detached: true}, System: markedAt{tree.Kernel(), mark}})
		began := time.Now()
		ender.Begin()
		census := ender.AskAll(tree.Turn{Signal: syscall.SIGUSR1})
		prompt := time.Since(began) < 50*time.Millisecond
		if prompt && (census.Live != 1 || census.Fresh != 0) {
			t.Errorf("the scan found %+v", census)
		}
		return prompt
	})
}

func TestTreeThatOutrunsSIGKILLIsStoppedAndThenKilled(t *testing.T) {
	b := testbed.New(t)
	finder := &only{}
	ender := tree.NewEnder(finder, tree.Options{})
	var newest testbed.Pinned
	for range 3 {
		_, newest = witness(b)
		finder.Identity = newest.Identity
		ender.KillAll(false, syscall.SIGTERM)
	}
	newest.AwaitStopped(true)
	ender.KillAll(false, syscall.SIGTERM)
	newest.AwaitGone()
}

// askedOf starts a parent with one child, and counts those that one scan asks.
func askedOf(b *testbed.Bed, setup string, duringStop bool) int {
	mark := proc.Now()
	ready := b.Start(testbed.Act(setup + " spawn [ say ready hold ] hold")...).Expect("ready")
	if !duringStop {
		mark = proc.Now()
	}
	parent := b.Pin(ready.PPID)
	snapshot := tree.NewTable(parent.Birth)
	b.Check(snapshot.Refresh())
	ender := tree.NewEnder(tree.Track(tree.Signature{Command: parent.Identity}, snapshot), tree.Options{Command: parent.Info, ParentsFirst: true, System: markedAt{tree.Kernel(), mark}})
	ender.Begin()
	return ender.AskAll(tree.Turn{Signal: syscall.SIGWINCH}).Fresh
}

func TestOnlyCleanUpWorkAndANestedKeepersChildrenAreNotAsked(t *testing.T) {
	testbed.OnlyLinux(t)
	b := testbed.New(t)
	if asked := askedOf(b, "", false); asked != 2 {
		t.Errorf("%d of a plain parent and child were asked, want both", asked)
	}
	if asked := askedOf(b, "", true); asked != 1 {
		t.Errorf("%d of an orphan and its child, both born in the stop, were asked, want the orphan", asked)
	}
	if asked := askedOf(b, "name "+tree.KeeperName, false); asked != 1 {
		t.Errorf("%d of a keeper and its child were asked, want the keeper", asked)
	}
}

// markedAt is the kernel, but for the instant at which a stop begins.
type markedAt struct {
	tree.System
	mark proc.Mark
}

func (m markedAt) Mark() proc.Mark { return m.mark }
