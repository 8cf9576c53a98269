package ledger

import "testing"

func TestSweepLeavesAnotherRunsCgroupThatARecordNames(t *testing.T) {
	b := newBed(t)
	b.requireContainment("cgroup")
	other := b.startInCgroup("say ready line")
	r := b.startRun("", obedient).crash()
	b.rewrite(r, `"cgroup":"`, `"cgroup":"`+other.record.Cgroup)
	if got := b.onlyRow("sweep"); got.Processes != 1 {
		t.Errorf("sweep said %+v", got)
	}
	b.wantGone(r.ready...)
	other.Send("")
	b.wantSilentExit(other.Finish(), 0)
}

func TestGuardIsNotEndedByRegisteringItsOwnGroup(t *testing.T) {
	b := newBed(t)
	g := b.startGuard(guardLine("--grace 0"))
	g.tell("register %d\n", g.PID)
	b.wantSilentExit(g.hangUp(), 0)
}
