package ledger

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/diewith/diewith/internal/format/ledger"
	"github.com/diewith/diewith/internal/sys/proc"
	"github.com/diewith/diewith/test/testbed"
)

// An hour's grace period shows that a sweep does not sleep it out.
func TestSweepEndsOnlyOrphanedTreesAndReturnsOnceTheyAreGone(t *testing.T) {
	inNamespace(t, func(b bed) {
		live := b.startRun("--name live", obedient)
		lost := b.startRun("--name lost --scope work", "spawn [ say ready hold ] say ready hold").crash()
		result := b.diewith("sweep --grace 1h")
		b.wantSilentExit(result, 0)
		if want := fmt.Sprintf("ended lost in work (orphaned, pid %d): 2 processes\n", lost.record.Spawn.Command.PID); result.Stdout != want {
			t.Errorf("sweep said %q, want %q", result.Stdout, want)
		}
		b.wantGone(lost.ready...)
		b.wantAlive(live.ready...)
		b.wantRecords(1)
		b.wantPhrases(b.diewith("sweep --grace 1h").Stdout, "nothing to sweep")
	})
}

func TestSweepAsksEveryTreeBeforeItWaitsForAny(t *testing.T) {
	b := newBed(t)
	var runs []run
	for range 3 {
		runs = append(runs, b.startRun("", stubborn).crash())
	}
	sweep := b.Start(testbed.Diewith(), "sweep", "--grace", "none")
	for _, r := range runs {
		r.Expect("got-TERM")
	}
	for _, r := range runs {
		b.wantAlive(r.ready...)
		r.ready[0].Signal(syscall.SIGKILL)
	}
	b.wantSilentExit(sweep.Finish(), 0)
}

func TestSweepLetsAStoppedProcessActOnSIGTERM(t *testing.T) {
	b := newBed(t)
	r := b.startRun("", "on TERM [ say bye exit 0 ] say ready hold").crash()
	r.ready[0].Signal(syscall.SIGSTOP)
	r.ready[0].AwaitStopped(true)
	b.wantNames("sweep --grace 1h", "actor")
	r.Expect("bye")
}

func TestDryRunChangesNothing(t *testing.T) {
	inNamespace(t, func(b bed) {
		r := b.startRun("", obedient).crash()
		dead := b.startRun("", obedient).crash()
		dead.ready[0].Signal(syscall.SIGKILL)
		dead.Finish()
		b.wantPhrases(b.diewith("sweep --dry-run").Stdout, "would end actor", "1 process")
		if got := b.onlyRow("sweep --dry-run"); !got.DryRun || got.Processes != 1 {
			t.Errorf("sweep said %+v", got)
		}
		b.wantAlive(r.ready...)
		b.wantRecords(2)
	})
}

func TestActiveSweepNeedsAFilterOrAll(t *testing.T) {
	b := newBed(t)
	work := b.startRun("--name a --scope work", obedient)
	home := b.startRun("--name b --scope home --grace none", stubborn)
	b.wantExit(b.diewith("sweep --active"), 2, "--all")
	b.wantNames("sweep --all")
	b.wantNames("sweep --active --scope work --grace 1h", "a")
	b.wantGone(work.ready[0], work.front, work.keeper)
	b.wantSilentExit(work.Finish(), 143)
	b.wantAlive(home.ready...)
	b.wantNames("sweep --active --all --grace 0", "b")
	b.wantGone(home.ready[0], home.front, home.keeper)
	b.wantRecords(0)
}

func TestNameThatSeveralLaunchersUseIsRefusedWithoutAll(t *testing.T) {
	b := newBed(t)
	var runs []run
	for range 3 {
		launcher := b.Start(act("launch hold", wrap("--name npx", act(obedient)...)...)...)
		runs = append(runs, b.awaitRun(launcher, launcher.Expect("launched").PID, 1))
	}
	b.wantExit(b.diewith("sweep --active --name npx"), 2, "3 launchers", "--launcher", "--all")
	b.wantNames("sweep --active --name npx --launcher "+itoa(runs[0].PID), "npx")
	b.wantGone(runs[0].ready...)
	b.wantAlive(runs[1].ready[0], runs[2].ready[0])
	b.wantNames("sweep --active --name npx --all", "npx", "npx")
	b.wantGone(runs[1].ready[0], runs[2].ready[0])
}

func TestSweepReachesAGroupWhoseLeaderHasExited(t *testing.T) {
	for name, program := range map[string][]string{
		"with the marker":     act(obedient),
		"with no environment": append([]string{"/usr/bin/env", "-i"}, act(obedient)...),
	} {
		t.Run(name, func(t *testing.T) {
			b := newBed(t)
			r := b.startRun("", "launch line", program...).crash()
			if program[0] != testbed.Actor() && r.record.Spawn.SessionToken == "" {
				t.Skip("this system has no token to prove a session by")
			}
			b.loseLeader(r)
			b.wantNames("sweep", "actor")
			b.wantGone(r.ready...)
		})
	}
}

func TestLeaderlessGroupThatNothingVouchesForIsReportedAndLeft(t *testing.T) {
	b := newBed(t)
	r := b.startRun("", "launch line", append([]string{"/usr/bin/env", "-i"}, act(obedient)...)...).crash()
	b.loseLeader(r)
	b.rewrite(r, `"session_token":"`+r.record.Spawn.SessionToken, `"session_token":"`)
	b.wantNames("ps")
	result := b.diewith("sweep")
	b.wantSilentExit(result, 0)
	b.wantPhrases(result.Stdout, fmt.Sprintf("may be strangers: actor (%d)", r.ready[0].PID))
	b.wantAlive(r.ready...)
}

func TestSweepReachesAnEscapeeByItsMarker(t *testing.T) {
	b := newBed(t)
	r := b.startRun("", "detach [ say ready hold ] line").crash()
	b.loseLeader(r)
	b.wantNames("sweep", "actor")
	b.wantGone(r.ready...)
}

func TestSweepReachesNestedRuns(t *testing.T) {
	for _, innerCrashed := range []bool{false, true} {
		t.Run(fmt.Sprint("inner crashed ", innerCrashed), func(t *testing.T) {
			b := newBed(t)
			outer := b.startRun("--name outer", "launch-detached line", wrap("--name inner --no-parent --grace none", act(stubborn)...)...)
			inner := b.awaitRun(outer.Process, outer.Expect("launched").PID, 0)
			b.loseLeader(outer.crash())
			if innerCrashed {
				inner.crash()
			}
			b.wantNames("sweep --name outer --grace 0", "outer")
			b.wantGone(outer.ready[0], inner.front, inner.keeper)
			b.wantRecords(0)
		})
	}
}

func TestAnotherUsersProcessWithTheMarkerIsReportedAndLeft(t *testing.T) {
	testbed.RequireRoot(t)
	b := newBed(t)
	r := b.startRun("", obedient).crash()
	theirs := testbed.New(t).AsOrdinaryUser()
	theirs.Env = append(theirs.Env, "DIEWITH_RUNS="+r.record.ID)
	stranger := b.Pin(theirs.Start(act(obedient)...).Expect("ready").PID)
	if got := b.onlyRow("sweep"); got.Processes != 1 || len(got.Doubtful) != 1 {
		t.Errorf("sweep said %+v", got)
	}
	b.wantGone(r.ready...)
	b.wantAlive(stranger)
}

func TestSweepHonoursTheRunsSpareRules(t *testing.T) {
	for flags, verb := range map[string]string{"--spare ^[^[]*browser": "spawn", "--spare-detached": "detach"} {
		t.Run(flags, func(t *testing.T) {
			b := newBed(t)
			r := b.startRun(flags, verb+" [ say browser hold ] say ready hold")
			browser := b.Pin(r.Expect("browser").PID)
			r.crash()
			if got := b.onlyRow("sweep"); got.Processes != 1 || got.Spared != 1 {
				t.Errorf("sweep said %+v", got)
			}
			b.wantGone(r.ready...)
			b.wantAlive(browser)
			b.wantRecords(0)
		})
	}
}

func TestSweepFromInsideATreeLeavesItsOwnAncestors(t *testing.T) {
	for _, crashed := range []bool{false, true} {
		t.Run(fmt.Sprint("crashed ", crashed), func(t *testing.T) {
			inNamespace(t, func(b bed) {
				r := b.startRun("", "spawn [ say ready hold ] line launch wait say swept hold", testbed.Diewith(), "sweep", "--active", "--all")
				command := b.Pin(r.record.Spawn.Command.PID)
				if crashed {
					r.crash()
				}
				r.Send("")
				r.Expect("swept")
				r.ExpectStdout(fmt.Sprintf("1 process; left alone, as this sweep descends from them: actor (%d)\n", command.PID))
				b.wantGone(r.ready...)
				b.wantAlive(command)
				b.wantRecords(1)
			})
		})
	}
}

func TestSweepLeavesWhatAnotherBootOrNamespaceRecorded(t *testing.T) {
	for field, records := range map[string]int{"boot": 0, "namespace": 1} {
		t.Run(field, func(t *testing.T) {
			if field == "boot" {
				testbed.KernelLimit(t, "it gives no name to a boot", testbed.Sandbox, testbed.OpenBSD)
			}
			b := newBed(t)
			r := b.startRun("", obedient).crash()
			b.rewrite(r, `"`+field+`":"`, `"`+field+`":"another`)
			b.wantNames("sweep --active --all")
			b.wantAlive(r.ready...)
			b.wantRecords(records)
		})
	}
}

func TestSweepExitsOneIfSomethingSurvives(t *testing.T) {
	testbed.RequireRoot(t)
	b := newBed(t)
	r := b.startRun("", obedient).crash()
	b.AsOrdinaryUser()
	b.Check(os.Chown(b.Ledger, testbed.Nobody, testbed.Nobody))
	b.Check(os.Chown(r.record.File.Path(), testbed.Nobody, testbed.Nobody))
	result := b.diewith("sweep --grace 0")
	b.wantExit(result, 1)
	b.wantPhrases(result.Stdout, "0 processes", "which this user may not signal")
	b.wantRecords(1)
}

func TestDeadRecordsArePruned(t *testing.T) {
	for _, subcommand := range []string{"ps", "sweep"} {
		t.Run(subcommand, func(t *testing.T) {
			inNamespace(t, func(b bed) {
				r := b.startRun("", obedient).crash()
				r.ready[0].Signal(syscall.SIGKILL)
				r.ready[0].AwaitGone()
				b.wantNames(subcommand)
				b.wantRecords(0)
			})
		})
	}
}

func TestBadRecordsAreReportedAndTheRestHandled(t *testing.T) {
	b := newBed(t)
	r := b.startRun("", obedient).crash()
	good, err := os.ReadFile(r.record.File.Path())
	b.Check(err)
	for name, content := range map[string]string{
		"cut": string(good[:100]), "empty": "", "big": strings.Repeat(" ", ledger.MaxSize) + string(good),
		"new": `{"version":2,"front":"another type"}`, "copy": string(good),
	} {
		b.WriteFile("ledger/"+name+".json", content, 0o600)
	}
	b.Check(syscall.Mkfifo(filepath.Join(b.Ledger, "fifo.json"), 0o600))
	for _, subcommand := range []string{"ps", "sweep"} {
		result := b.diewith(subcommand + " --json")
		b.wantExit(result, 0, "cut.json: it is truncated", "empty.json: it is truncated", "big.json: it is larger",
			"new.json: its format 2 is newer", "copy.json: it is that of another run", "fifo.json: it is not a regular file")
		if rows := b.parse(result.Stdout); len(rows) != 1 {
			t.Errorf("%s gave %+v", subcommand, rows)
		}
	}
	b.wantGone(r.ready...)
	b.wantRecords(6)
}

func TestConcurrentSweepsAndStartsAreSafe(t *testing.T) {
	b := newBed(t)
	var orphans []testbed.Pinned
	for range 4 {
		orphans = append(orphans, b.startRun("", obedient).crash().ready...)
	}
	const starts = 10
	var sweeps, runs []*testbed.Process
	for range starts {
		sweeps = append(sweeps, b.Start(shell(`"$1" sweep && "$1" ps && "$1" sweep`, testbed.Diewith())...))
		runs = append(runs, b.Start(wrap("", act("say ready line")...)...))
	}
	for _, sweep := range sweeps {
		b.wantSilentExit(sweep.Finish(), 0)
	}
	b.wantGone(orphans...)
	for _, p := range runs {
		p.Expect("ready")
	}
	b.wantRecords(starts)
	for _, p := range runs {
		p.Send("")
		b.wantSilentExit(p.Finish(), 0)
	}
}

func TestProcessOlderThanTheRunIsNoMemberWhateverItsMarker(t *testing.T) {
	b := newBed(t)
	id := fmt.Sprintf("%016x", rand.Uint64()) // a fixed one would match another copy of this test
	cmd := b.Command(act(obedient)...)
	cmd.Env = append(cmd.Env, "DIEWITH_RUNS="+id)
	elder := b.Pin(b.StartCommand(cmd).Expect("ready").PID)
	b.Eventually("the clock of births ticks", func() bool { return proc.Now().Age(elder.Identity) > 0 })
	r := b.startRun("", obedient).crash()
	b.rewrite(r, r.record.ID, id)
	b.Check(os.Rename(r.record.File.Path(), ledger.File{Dir: b.Ledger, ID: id}.Path()))
	b.wantNames("sweep", "actor")
	b.wantGone(r.ready...)
	b.wantAlive(elder)
}
