package run

import (
	"fmt"
	"hash/crc32"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/diewith/diewith/test/testbed"
)

// Each of these forks heavily, so it has a PID namespace of its own and does
// not run in parallel with the others.

func faultBed(t *testing.T) *testbed.Bed {
	t.Helper()
	if testing.Short() {
		t.Skip("forks heavily")
	}
	if !testbed.InOwnNamespace(t) {
		return nil
	}
	b := testbed.New(t)
	b.Patience *= 4
	return b
}

func TestTenThousandProcessesEndUnderADescriptorLimitOf64(t *testing.T) {
	b := faultBed(t)
	if b == nil {
		return
	}
	// Under a leader that stays, each one must be proved and signalled by handle.
	command := wrap(allAtOnce, act("ignore TERM spawn [ ignore TERM crowd 10000 say ready childless ] wait exit 3")...)
	p := b.Start(shell(`ulimit -n 64; exec "$@"`, command...)...)
	p.Expect("ready")
	p.Signal(syscall.SIGTERM)
	wantSilentExit(t, p.Finish(), 3)
}

func TestChainAThousandDeepEnds(t *testing.T) {
	b := faultBed(t)
	if b == nil {
		return
	}
	script := b.WriteFile("chain", `if [ $1 -gt 0 ]; then trap : TERM; n=$(($1 - 1)); shift; sh "$0" $n "$@"; else shift; exec "$@"; fi; :`, 0o644)
	command := append([]string{"sh", script, "1000"}, act("on TERM [ say asked exit 0 ] say ready hold")...)
	p := b.Start(shell(`ulimit -n 64; exec "$@"`, wrap(allAtOnce, command...)...)...)
	p.Expect("ready")
	p.Signal(syscall.SIGTERM)
	wantSilentExit(t, p.Finish(), 0)
	wantCount(t, p, "asked", 1)
}

// ownUser gives the bed a user that no other test has, since the limit on
// processes counts all of a user's.
func ownUser(t *testing.T, b *testbed.Bed, limit int) []string {
	t.Helper()
	testbed.RequireRoot(t)
	user := 1<<20 + int(crc32.ChecksumIEEE([]byte(b.Dir))>>12)
	b.Check(os.Chown(b.Dir, user, user))
	return []string{
		testbed.RequireTool(t, "setpriv"), "--reuid", fmt.Sprint(user), "--regid", fmt.Sprint(user), "--clear-groups",
		testbed.RequireTool(t, "prlimit"), fmt.Sprintf("--nproc=%d:%d", limit, limit+20),
	}
}

func TestStopCompletesWhenTheTreeHasUsedUpItsProcessLimit(t *testing.T) {
	b := faultBed(t)
	if b == nil {
		return
	}
	b.Env = append(b.Env, "GOMAXPROCS=64", "GOGC=1")
	limited := ownUser(t, b, 300)
	for _, victim := range []string{"launcher", "front", "keeper"} {
		// The storm takes any place that a death frees.
		command := wrap("-v --grace 300ms", act("line say ready storm")...)
		p := b.Start(act("launch hold", append(limited, command...)...)...)
		front := b.Pin(p.Expect("launched").PID)
		p.ExpectStderr("started")
		dying := map[string]testbed.Pinned{"launcher": b.Pin(p.PID), "front": front, "keeper": front.Keeper()}[victim]
		p.Send("")
		p.Expect("ready")
		p.Expect("refused")
		dying.Signal(syscall.SIGKILL)
		p.ExpectStderr("SIGKILL was needed")
		if victim != "launcher" {
			front.AwaitGone()
			p.Signal(syscall.SIGKILL)
		}
		if stderr := p.Finish().Stderr; strings.Contains(stderr, "runtime") || strings.Contains(stderr, "; left") {
			t.Errorf("with the %s killed:\n%.2000s", victim, stderr)
		}
	}
}

func TestBoundedForkStormEnds(t *testing.T) {
	b := faultBed(t)
	if b == nil {
		return
	}
	p := b.Start(append(ownUser(t, b, 2000), wrap("--grace 100ms", act("storm")...)...)...)
	p.Expect("refused")
	p.Signal(syscall.SIGTERM)
	wantExit(t, p.Finish(), 137, "SIGKILL was needed")
}

func TestBoundedForkStormOfAnotherUserEndsInACgroup(t *testing.T) {
	b := faultBed(t)
	if b == nil {
		return
	}
	requireContainment(t, b, "cgroup")
	storm := append(ownUser(t, b, 1000), act("storm")...)
	b.Check(os.Chown(b.Dir, 0, 0))
	p := b.Start(wrap("--contain cgroup --grace 100ms", storm...)...)
	p.Expect("refused")
	p.Signal(syscall.SIGTERM)
	wantExit(t, p.Finish(), 137, "SIGKILL was needed")
}

// With no subreaper to hold the dead, each death frees a place for the storm.
func TestSweepEndsABoundedForkStorm(t *testing.T) {
	b := faultBed(t)
	if b == nil {
		return
	}
	limited := ownUser(t, b, 1000)
	p := b.Start(slices.Concat(limited, wrap("", act("say ready line storm")...))...)
	p.Expect("ready")
	b.Pin(p.PID).Crash()
	p.Send("")
	p.Expect("refused")
	sameUser := limited[:len(limited)-2]
	wantSilentExit(t, b.Run(slices.Concat(sameUser, []string{testbed.Diewith(), "sweep", "--grace", "100ms"})...), 0)
	p.Finish()
	wantNoRecords(t, b)
}

func TestStopCompletesWithAFullDiskUnderTheLogAndTheLedger(t *testing.T) {
	if !testbed.InOwnNamespace(t) {
		return
	}
	b := testbed.New(t)
	b.Check(syscall.Mount("none", b.Dir, "tmpfs", 0, "size=16k"))
	defer func() { b.Check(syscall.Unmount(b.Dir, syscall.MNT_DETACH)) }()
	if err := os.WriteFile(b.Dir+"/filler", make([]byte, 1<<20), 0o600); err == nil {
		t.Fatal("the disk is not full")
	}
	p := killLauncherOf(b, "-v --log log --grace 0", "ignore TERM detach [ say ready hold ] hold")
	if result := p.Finish(); result.Stderr != "" {
		t.Errorf("stderr: %s", result.Stderr)
	}
	wantNoRecords(t, b)
}

func TestStopCompletesUnderAFloodOfSignals(t *testing.T) {
	b := newBed(t)
	p := b.Start(wrap("--grace 200ms", act("ignore USR1 ignore HUP ignore 40 report TERM detach [ say ready hold ] hold")...)...)
	p.Expect("ready")
	front := b.Pin(p.PID)
	keeper := front.Keeper()
	for round := 0; round < 1e6 && !p.Exited(); round++ {
		for _, sig := range []syscall.Signal{syscall.SIGUSR1, syscall.SIGHUP, syscall.SIGCHLD} {
			front.Signal(sig)
			keeper.Signal(sig)
		}
		if round < 5000 {
			front.Signal(40) // these queue
		} else if round == 5000 {
			front.Signal(syscall.SIGTERM)
		}
	}
	wantExit(t, p.Finish(), 137)
}

func TestDescendantThatMayNotBeSignalledIsReportedNotAwaited(t *testing.T) {
	b := newBed(t)
	prefix, otherUser := withoutCapKill(t)
	script := otherUser + ` "$1" 'say ready hold' & "$1" 'say doomed hold' & read line; exit 3`
	p := b.Start(append(prefix, wrap("--grace 100ms", shell(script, testbed.Actor())...)...)...)
	stubborn, doomed := p.Expect("ready"), b.Pin(p.Expect("doomed").PID)
	p.Send("")
	wantExit(t, p.Wait(), 3)
	p.ExpectStderr(fmt.Sprintf("left actor (%d), which this user may not signal", stubborn.PID))
	if !doomed.Gone() || len(b.Records()) != 1 {
		t.Errorf("want the rest ended, and the record kept for a sweep%s", p)
	}
}

func TestProcessThatSigkillCannotEndIsReportedAfterABoundedWait(t *testing.T) {
	testbed.RequireRoot(t)
	b := newBed(t)
	p := b.Start(wrap("--grace 0", act("spawn [ say ready hold ] line exit 3")...)...)
	pid := p.Expect("ready").PID
	// A process that cgroup v1 has frozen does not act on SIGKILL until it thaws.
	group, err := os.MkdirTemp("/sys/fs/cgroup/freezer", "diewith-test-")
	if err != nil {
		t.Skipf("only the freezer of cgroup v1 can make such a process: %v", err)
	}
	defer func() {
		b.Check(os.WriteFile(group+"/freezer.state", []byte("THAWED"), 0))
		b.Eventually("the cgroup is empty", func() bool { return os.Remove(group) == nil })
	}()
	b.Check(os.WriteFile(group+"/cgroup.procs", []byte(fmt.Sprint(pid)), 0))
	b.Check(os.WriteFile(group+"/freezer.state", []byte("FROZEN"), 0))
	b.Eventually("it is frozen", func() bool {
		state, _ := os.ReadFile(group + "/freezer.state")
		return string(state) == "FROZEN\n"
	})
	p.Send("")
	wantExit(t, p.Wait(), 3)
	p.ExpectStderr(fmt.Sprintf("left actor (%d), which SIGKILL has not ended", pid))
}

func TestGoSettingsMeantForTheCommandDoNotHurtAStop(t *testing.T) {
	for _, settings := range []string{"GOMAXPROCS=1 GOGC=1", "GOMAXPROCS=256 GOGC=off", "GOMEMLIMIT=1KiB GODEBUG=asyncpreemptoff=1"} {
		t.Run(settings, func(t *testing.T) {
			b := newBed(t)
			script := `trap '' TERM; echo "$GOMAXPROCS$GOGC$GOMEMLIMIT"; sleep 99 & echo ready $$ $PPID >&3; wait`
			p := b.Start(append(append([]string{"env"}, strings.Fields(settings)...), wrap("--grace 100ms", shell(script)...)...)...)
			b.Pin(p.Expect("ready").PPID).Signal(syscall.SIGKILL)
			result := p.Finish()
			wantExit(t, result, 137, "SIGKILL was needed")
			if result.Stdout == "\n" {
				t.Error("the command did not get the settings")
			}
		})
	}
}
