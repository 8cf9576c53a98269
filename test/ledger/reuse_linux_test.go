package ledger

import (
	"fmt"
	"slices"
	"syscall"
	"testing"

	"github.com/diewith/diewith/internal/sys/proc"
	"github.com/diewith/diewith/test/testbed"
)

// strangers take over a number, and one of their processes reports "ready".
var strangers = map[string]string{
	"process":            "say taken say ready hold",
	"session":            "setsid say taken spawn [ say ready hold ] hold",
	"leaderless session": "setsid say taken spawn [ say ready hold ] exit 0",
}

// recycle has a stranger be born with the PID of a process that has exited.
func (b bed) recycle(old testbed.Pinned, script string) testbed.Pinned {
	b.t.Helper()
	b.Eventually("the number is free", func() bool {
		return syscall.Kill(old.PID, 0) != nil && syscall.Kill(-old.PID, 0) != nil && proc.Now().Age(old.Identity) > 0
	})
	// A shell forks at once, and starts no thread that could take the number.
	p := b.Start(shell(`echo idle >&3; read go; "$@"; echo reaped >&3`, act(script)...)...)
	p.Expect("idle")
	testbed.OfferPID(b.t, old.PID)
	p.Send("")
	testbed.NeedPID(b.t, p.Expect("taken").PID, old.PID)
	stranger := b.Pin(p.Expect("ready").PID)
	if script == strangers["leaderless session"] {
		p.Expect("reaped")
	}
	return stranger
}

// NousResearch/hermes-agent 43044
func TestSweepLeavesAStrangerWithARecordedNumber(t *testing.T) {
	for kind, script := range strangers {
		t.Run(kind, func(t *testing.T) {
			inNamespace(t, func(b bed) {
				r := b.startRun("", "detach [ say ready hold ] line").crash()
				command := b.Pin(r.record.Spawn.Command.PID)
				b.loseLeader(r)
				var innocent []testbed.Pinned
				for _, old := range []testbed.Pinned{command, r.keeper, r.front} {
					innocent = append(innocent, b.recycle(old, script))
				}
				if got := b.onlyRow("sweep --active --all"); got.State != "orphaned" || got.Processes != 1 {
					b.t.Errorf("sweep said %+v", got)
				}
				b.wantGone(r.ready...)
				b.wantAlive(innocent...)
			})
		})
	}
}

// NousResearch/hermes-agent 43044
func TestGuardLeavesAStrangerWithARegisteredNumber(t *testing.T) {
	for kind, script := range strangers {
		for _, setup := range []string{"", "deny pidfd_open:ENOSYS"} {
			t.Run(fmt.Sprint(kind, " ", setup), func(t *testing.T) {
				inNamespace(t, func(b bed) {
					g := b.startGuard(act(setup+" exec", guardLine("")...))
					_, old := b.server(obedient)
					_, current := b.server(obedient)
					g.tell("register %d\nregister %d\n", old.PID, current.PID)
					old.Signal(syscall.SIGKILL)
					stranger := b.recycle(old, script)
					result := g.hangUp()
					b.wantExit(result, 0)
					if setup != "" && kind != "process" {
						b.wantExit(result, 0, fmt.Sprintf("left process group %d: nothing proves", old.PID))
					}
					b.wantGone(current)
					b.wantAlive(stranger)
				})
			})
		}
	}
}

func TestGuardEndsANumberThatIsRegisteredAgain(t *testing.T) {
	inNamespace(t, func(b bed) {
		g := b.startGuard(guardLine(""))
		_, old := b.server(obedient)
		g.tell("register %d\n", old.PID)
		old.Signal(syscall.SIGKILL)
		successor := b.recycle(old, strangers["session"])
		g.tell("register %d\n", old.PID)
		b.wantSilentExit(g.hangUp(), 0)
		b.wantGone(successor)
	})
}

// NousResearch/hermes-agent 47134
func TestGuardRefusesTheHostsGroupItsOwnAndEveryones(t *testing.T) {
	inNamespace(t, func(b bed) {
		_, bystander := b.server(obedient)
		_, server := b.server(obedient)
		host := b.startGuard(act("launch-detached wait say outlived hold", guardLine("--parent-pgid %PID")...))
		for _, group := range []any{host.PID, host.Expect("launched").PID, 0, 1, -1, int64(1<<32 + 1), server.PID} {
			host.tell("register %d\n", group)
		}
		b.Check(host.requests.Close())
		host.Expect("outlived")
		b.wantGone(server)
		b.wantAlive(bystander, b.Pin(host.PID))
	})
}

// A reading of the young processes does not look at the older ones that it has seen before.
func TestTheTableNoticesAYoungProcessWithAnOldOnesPID(t *testing.T) {
	t.Parallel()
	if !testbed.InOwnNamespace(t) {
		return
	}
	b := testbed.New(t)
	old := b.Start("/bin/cat")
	since := b.Pin(old.PID).Birth + 1
	b.Eventually("the old process has settled", func() bool { return proc.Identity{Birth: since}.Age() > 0 })
	hasItsPID := func() bool {
		table, err := proc.TableSince(since)
		b.Check(err)
		return slices.Contains(proc.PIDs(table), old.PID)
	}
	if hasItsPID() {
		t.Fatal("the old process is in the table")
	}
	old.Signal(syscall.SIGKILL)
	old.Wait()
	testbed.OfferPID(t, old.PID)
	testbed.NeedPID(t, b.Start("/bin/cat").PID, old.PID)
	if !hasItsPID() {
		t.Error("its successor is not in the table")
	}
}
