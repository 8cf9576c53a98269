package ledger

import (
	"fmt"
	"os"
	"slices"
	"syscall"
	"testing"

	"github.com/diewith/diewith/internal/end/tree"
	"github.com/diewith/diewith/internal/format/ledger"
	"github.com/diewith/diewith/test/testbed"
)

// The keeper is held between its reap of the command and whatever it does next.
func TestTakeoverLeavesAStrangerWithTheReapedCommandsPID(t *testing.T) {
	testbed.OnlyNative(t)
	strace := testbed.RequireTool(t, "strace")
	for _, grace := range []string{"50ms", "none"} {
		t.Run(grace, func(t *testing.T) {
			inNamespace(t, func(b bed) {
				r := b.startRun("--order main-first --grace "+grace, "detach [ say ready hold ] line exit 7")
				command := b.Pin(r.record.Spawn.Command.PID)
				tracer := b.Start(strace, "-f", "-o", "/dev/null", "-e", "trace=wait4", "-e", "inject=wait4:delay_exit=60s", "-p", itoa(r.keeper.PID))
				tracer.ExpectStderr("attached")
				b.loseLeader(r)
				stranger := b.recycle(command, strangers["session"])
				r.keeper.Signal(syscall.SIGKILL)
				tracer.Signal(syscall.SIGKILL)
				b.wantExit(r.Finish(), 7, "keeper")
				b.wantAlive(stranger)
			})
		})
	}
}

// startWithMarker starts an unrelated process that has been handed a run's marker.
func (b bed) startWithMarker(r run) []testbed.Pinned {
	b.t.Helper()
	cmd := b.Command(act("spawn [ say ready hold ] say ready hold")...)
	cmd.Env = append(cmd.Env, tree.MarkerVariable+"="+r.record.ID)
	ready := b.StartCommand(cmd).ExpectN("ready", 2)
	return []testbed.Pinned{b.Pin(ready[0].PID), b.Pin(ready[1].PID)}
}

func TestActiveSweepLeavesAStrangerWithTheMarker(t *testing.T) {
	testbed.OnlyNative(t)
	b := newBed(t)
	r := b.startRun("--grace 10m", "daemon [ "+obedient+" ] "+obedient)
	innocent := b.startWithMarker(r)
	if got := b.onlyRow("ps"); got.Processes != 2 {
		t.Errorf("ps said %+v", got)
	}
	if got := b.onlyRow("sweep --active --all"); got.Processes != 2 {
		t.Errorf("sweep said %+v", got)
	}
	b.wantGone(r.ready...)
	b.wantAlive(innocent...)
}

func TestSweepAcrossTimeNamespacesLeavesALiveRun(t *testing.T) {
	testbed.RequireRoot(t)
	shifted := []string{testbed.RequireTool(t, "unshare"), "--time", "--boottime", "100"}
	if _, err := os.Stat("/proc/self/ns/time"); err != nil {
		testbed.Unavailable(t, "needs time namespaces")
	}
	for name, prefixes := range map[string][2][]string{"sweep": {nil, shifted}, "run": {shifted, nil}} {
		t.Run(name+" is shifted", func(t *testing.T) {
			b := newBed(t)
			p := b.Start(slices.Concat(prefixes[0], wrap("", act(obedient)...))...)
			r := b.awaitRun(p, p.PID, 1)
			b.wantSilentExit(b.Run(slices.Concat(prefixes[1], []string{testbed.Diewith(), "sweep"})...), 0)
			b.wantAlive(r.ready[0], r.keeper, r.front)
			b.wantRecords(1)
		})
	}
}

// A record from an earlier release does not say which time namespace it is of.
func TestSweepLeavesARunWhoseKeeperLooksLikeAMember(t *testing.T) {
	b := newBed(t)
	r := b.startRun("", obedient)
	for _, process := range []ledger.Process{r.record.Front, r.record.Keeper} {
		b.rewrite(r, fmt.Sprintf(`{"pid":%d,"birth":%d`, process.PID, process.Birth), fmt.Sprintf(`{"pid":%d,"birth":%d`, process.PID, process.Birth-5))
	}
	b.wantNames("sweep")
	b.wantAlive(r.ready[0], r.keeper, r.front)
	b.wantRecords(1)
}
