package tree_test

import (
	"errors"
	"os"
	"slices"
	"syscall"
	"testing"

	"github.com/diewith/diewith/internal/end/tree"
	"github.com/diewith/diewith/test/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

// witness starts a process that reports each SIGUSR1, and exits at SIGUSR2.
func witness(b *testbed.Bed, environment ...string) (*testbed.Process, testbed.Pinned) {
	cmd := b.Command(testbed.Act("report USR1 on USR2 [ exit 0 ] say ready hold")...)
	cmd.Env = append(cmd.Env, environment...)
	p := b.StartCommand(cmd)
	return p, b.Pin(p.Expect("ready").PID)
}

func pidsOf(finder tree.Finder) (pids []int) {
	finder.Walk(func(member *tree.Member) { pids = append(pids, member.PID()) })
	slices.Sort(pids)
	return pids
}

func wantRefused(t *testing.T, member *tree.Member) {
	t.Helper()
	if err := member.Signal(syscall.SIGKILL); !errors.Is(err, os.ErrProcessDone) {
		t.Errorf("signalling %s gave %v, want os.ErrProcessDone", member, err)
	}
}
