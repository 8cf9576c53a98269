package tree_test

import (
	"syscall"
	"testing"
	"time"

	"github.com/diewith/diewith/internal/end/tree"
	"github.com/diewith/diewith/internal/sys/proc"
	"github.com/diewith/diewith/test/testbed"
)

// enderOfFilter takes the process's stdin for a pipe of the tree's, and its stdout
// for the launcher's.
func enderOfFilter(filter proc.Identity) *tree.Ender {
	stdout, _ := proc.PipeAt(filter.PID, syscall.Stdout)
	return tree.NewEnder(&only{filter}, tree.Options{ReadersLast: true, Inherited: &tree.Inherited{Pipes: []proc.PipeID{stdout.ID}}})
}

// On a busy machine, scans are further apart than a reader may be idle.
func TestReaderIsIdleOnlyFromTheScanThatFindsItsWriterGone(t *testing.T) {
	testbed.KernelLimit(t, "it tells only root which pipe a descriptor is", testbed.OpenBSD)
	b := testbed.New(t)
	p, process := witness(b)
	b.Eventually("the reader is asleep", func() bool {
		activity, err := proc.ReadActivity(process.PID)
		return err == nil && !activity.Running
	})
	ender := enderOfFilter(process.Identity)
	askedAfter := func(gap time.Duration) int {
		ender.AgeReaders(gap)
		return ender.AskAll(tree.Turn{Signal: syscall.SIGUSR1}).Fresh
	}
	// The scan that first meets a reader takes it to have a writer.
	if askedAfter(0) != 0 || askedAfter(time.Hour) != 0 {
		t.Fatal("the reader was asked to exit as soon as its writer had gone")
	}
	if askedAfter(time.Hour) != 1 {
		t.Fatal("the reader was not asked to exit, though it stayed")
	}
	p.Expect("got-USR1")
}

func TestBusyReaderIsAskedOnlyAfterTheDeadline(t *testing.T) {
	testbed.KernelLimit(t, "it tells only root which pipe a descriptor is", testbed.OpenBSD)
	b := testbed.New(t)
	p := b.Start(testbed.Shell(`trap 'echo asked >&3; exit' USR1; echo ready $$ >&3; while [ -d "$PWD" ]; do :; done`)...)
	ender := enderOfFilter(b.Pin(p.Expect("ready").PID).Identity)
	for range 4 {
		ender.AgeReaders(time.Hour)
		if census := ender.AskAll(tree.Turn{Signal: syscall.SIGUSR1}); census.Fresh != 0 {
			t.Fatal("the reader was asked to exit while it was at work")
		}
	}
	ender.AgeReaders(time.Hour)
	ender.KillAll(true, syscall.SIGUSR1)
	p.Expect("asked")
}

// late is a finder whose first walk misses everyone, as one may while a parent dies.
type late struct {
	tree.Finder
	walks int
}

func (l *late) Walk(visit func(*tree.Member)) (steady bool) {
	l.walks++
	return l.walks == 1 || l.Finder.Walk(visit)
}

func TestWorkerThatTheFirstWalkMissesIsAskedInTheNextScan(t *testing.T) {
	testbed.KernelLimit(t, "it tells only root which pipe a descriptor is", testbed.OpenBSD)
	// Both its stdin and its stdout lead to this process, which is no member.
	p, process := witness(testbed.New(t))
	ender := tree.NewEnder(&late{Finder: &only{process.Identity}}, tree.Options{ReadersLast: true})
	turn := tree.Turn{Signal: syscall.SIGUSR1, ReadersWait: true}
	if first, second := ender.AskAll(turn).Fresh, ender.AskAll(turn).Fresh; first != 0 || second != 1 {
		t.Fatalf("the two scans asked %d and %d processes", first, second)
	}
	p.Expect("got-USR1")
}

func TestProcessInUseThatTheFirstWalkMissesGetsNoSignal(t *testing.T) {
	testbed.KernelLimit(t, "it tells only root who is at the other end of a socket", testbed.OpenBSD)
	b := testbed.New(t)
	p := b.Start(testbed.Act("listen socket say listening accept say ready hold")...)
	p.Expect("listening")
	b.Start(testbed.Act("connect socket hold")...)
	server := b.Pin(p.Expect("ready").PID)
	ender := tree.NewEnder(&late{Finder: &only{server.Identity}}, tree.Options{Spare: tree.SpareRules{InUse: tree.JobsInUse}, Inherited: &tree.Inherited{}})
	ender.Begin()
	turn := tree.Turn{Signal: syscall.SIGTERM}
	if first, second := ender.AskAll(turn), ender.AskAll(turn); first.Fresh != 0 || second.Spared != 1 {
		t.Errorf("the two scans found %+v and %+v", first, second)
	}
}
