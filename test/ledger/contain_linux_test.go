package ledger

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/diewith/diewith/internal/sys/contain"
	"github.com/diewith/diewith/test/testbed"
)

func (b bed) requireContainment(mode string) {
	b.t.Helper()
	testbed.OnlyNative(b.t)
	if result := b.Run(wrap("--contain "+mode, act("exit 0")...)...); result.Code != 0 {
		testbed.Unavailable(b.t, "needs --contain %s: %s", mode, result.Stderr)
	}
}

// startInCgroup also sees to it that a failed test leaves no cgroup.
func (b bed) startInCgroup(script string) run {
	b.t.Helper()
	r := b.startRun("--contain cgroup", script)
	b.t.Cleanup(func() {
		group := contain.Cgroup(r.record.Cgroup)
		if _, err := os.Stat(r.record.Cgroup); !errors.Is(err, os.ErrNotExist) {
			b.t.Errorf("%s was left (%v)", group, errors.Join(group.Kill(), group.Remove()))
		}
	})
	return r
}

func TestPsShowsAndSweepEndsAContainedRun(t *testing.T) {
	for _, mode := range []string{"cgroup", "pidns"} {
		t.Run(mode, func(t *testing.T) {
			b := newBed(t)
			b.requireContainment(mode)
			p := b.Start(wrap("--contain "+mode, act("daemon [ say up hold ] hold")...)...)
			p.Expect("up")
			r := b.awaitRun(p, p.PID, 0)
			got := b.onlyRow("ps")
			if got.Contain != mode || (got.Cgroup != "") != (mode == "cgroup") || got.Processes != 2 || b.Pin(got.PID).PPID != r.keeper.PID {
				t.Errorf("ps said %+v", got)
			}
			b.wantPhrases(b.diewith("ps").Stdout, " "+mode+" ")
			b.wantNames("sweep --active --all --grace 1h", "actor")
			b.wantSilentExit(p.Finish(), 143)
			b.wantRecords(0)
		})
	}
}

func TestSweepEndsAnOrphanedCgroupAndRemovesThoseBelowIt(t *testing.T) {
	b := newBed(t)
	b.requireContainment("cgroup")
	// Nothing but the cgroup ties this daemon to the run.
	r := b.startInCgroup("daemon [ " + stubborn + " ] line").crash()
	b.loseLeader(r)
	below := filepath.Join(r.record.Cgroup, "a", "b")
	b.Check(os.MkdirAll(below, 0o755))
	b.Check(os.WriteFile(filepath.Join(below, "cgroup.procs"), []byte(itoa(r.ready[0].PID)), 0))
	if got := b.onlyRow("ps"); got.State != "orphaned" || got.Processes != 1 || got.Cgroup != r.record.Cgroup {
		t.Errorf("ps said %+v", got)
	}
	if got := b.onlyRow("sweep --grace 0"); got.Processes != 1 || len(got.Killed) != 1 {
		t.Errorf("sweep said %+v", got)
	}
	b.wantGone(r.ready...)
	b.wantRecords(0)
}

func TestSweepEndsAProcessThatKeepsForkingInAnOrphanedCgroup(t *testing.T) {
	inNamespace(t, func(b bed) {
		b.requireContainment("cgroup")
		r := b.startInCgroup("spawn [ hop ] wait say ready line").crash()
		b.loseLeader(r)
		b.wantNames("sweep --grace 100ms", "actor")
		r.Finish()
		b.wantRecords(0)
	})
}

func TestCrashOfAPIDNamespaceRunLeavesOnlyARecordToPrune(t *testing.T) {
	b := newBed(t)
	b.requireContainment("pidns")
	p := b.Start(wrap("--contain pidns", act("daemon [ say up hold ] hold")...)...)
	p.Expect("up")
	b.awaitRun(p, p.PID, 0).crash().Finish()
	b.wantRecords(1)
	b.wantNames("sweep")
	b.wantRecords(0)
}
