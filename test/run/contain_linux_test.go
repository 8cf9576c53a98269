package run

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/diewith/diewith/internal/format/ledger"
	"github.com/diewith/diewith/internal/sys/contain"
	"github.com/diewith/diewith/test/testbed"
)

// requireContainment skips where the mode is unavailable to the bed's user.
func requireContainment(t *testing.T, b *testbed.Bed, mode string) {
	t.Helper()
	testbed.OnlyNative(t)
	if result := b.Run(wrap("--contain "+mode, "true")...); result.Code != 0 {
		testbed.Unavailable(t, "%s", result.Stderr)
	}
}

func TestEveryCaseInAPIDNamespace(t *testing.T) {
	requireContainment(t, testbed.New(t), "pidns")
	variant{flags: "--contain pidns"}.runCases(t)
}

func TestEveryCaseInAPIDNamespaceAsOrdinaryUser(t *testing.T) {
	requireContainment(t, testbed.New(t).AsOrdinaryUser(), "pidns")
	variant{flags: "--contain pidns", ordinary: true}.runCases(t)
}

func TestEveryCaseInACgroup(t *testing.T) {
	requireContainment(t, testbed.New(t), "cgroup")
	variant{flags: "--contain cgroup"}.runCases(t)
}

func TestPIDNamespaceKeepsTheUserAndLeaksNoMount(t *testing.T) {
	b := newBed(t).AsOrdinaryUser()
	requireContainment(t, b, "pidns")
	sameAsDirect(t, b, "--contain pidns", ":", shell("id -u; id -g; grep -E '^Cap(Inh|Prm|Eff|Amb)' /proc/self/status; pwd")...)
	inside := b.Run(wrap("--contain pidns", shell(`echo $PPID; cat /proc/1/comm; read pid rest </proc/self/stat; echo $((pid - $$))`)...)...)
	if inside.Stdout != "1\ndiewith-keeper\n0\n" {
		t.Errorf("inside: %+v", inside)
	}
}

func TestNoMountLeaksOutOfASharedTree(t *testing.T) {
	testbed.RequireRoot(t)
	b := newBed(t)
	requireContainment(t, b, "pidns")
	script := `mount --make-rshared / && before=$(cat /proc/self/mountinfo) && "$@" && [ "$before" = "$(cat /proc/self/mountinfo)" ]`
	command := wrap("--contain pidns", "mount", "-t", "tmpfs", "none", b.Dir)
	wantSilentExit(t, b.Run(append([]string{testbed.RequireTool(t, "unshare"), "-m"}, shell(script, command...)...)...), 0)
}

func TestPIDNamespaceStopsAsAnOrdinaryRunDoes(t *testing.T) {
	b := newBed(t)
	requireContainment(t, b, "pidns")
	// As a container's PID 1 would, it would signal only the leader, and wait for ever.
	p := b.Start(wrap("--contain pidns --grace 1h", shell(`trap "" TERM; "$@"; exit 4`, act("on TERM [ exit 0 ] say ready hold")...)...)...)
	p.Expect("ready")
	p.Signal(syscall.SIGTERM)
	wantExit(t, p.Finish(), 4)
}

func TestKernelEndsThePIDNamespaceWhenBothProcessesAreKilled(t *testing.T) {
	b := newBed(t).AsOrdinaryUser()
	requireContainment(t, b, "pidns")
	p := b.Start(wrap("--contain pidns", act("ignore TERM daemon [ ignore TERM spawn [ hop ] say ready hold ] hold")...)...)
	p.Expect("ready")
	b.Pin(p.PID).Crash()
	if result := p.Finish(); result.Signal != syscall.SIGKILL {
		t.Errorf("diewith ended with %+v", result)
	}
}

func cgroupOf(t *testing.T, b *testbed.Bed) contain.Cgroup {
	t.Helper()
	entries, _, err := ledger.Read([]string{b.Ledger})
	if err != nil || len(entries) != 1 {
		t.Fatalf("ledger: %v, %v", entries, err)
	}
	return contain.Cgroup(entries[0].Cgroup)
}

func TestCgroupHoldsTheTreeFromBirthAndIsRemovedWithThoseBelow(t *testing.T) {
	for _, victim := range []string{"front", "keeper"} {
		t.Run(victim, func(t *testing.T) {
			b := newBed(t)
			requireContainment(t, b, "cgroup")
			p := b.Start(wrap("--contain cgroup --grace 0", act("daemon [ ignore TERM say ready hold ] hold")...)...)
			daemon, group := p.Expect("ready"), cgroupOf(t, b)
			if held := group.Processes(); len(held) != 2 {
				t.Errorf("the cgroup holds %v", held)
			}
			b.Check(os.MkdirAll(string(group)+"/a/b", 0o755))
			b.Check(os.WriteFile(string(group)+"/a/b/cgroup.procs", []byte(fmt.Sprint(daemon.PID)), 0))
			dying := b.Pin(p.PID)
			if victim == "keeper" {
				dying = dying.Keeper()
			}
			dying.Signal(syscall.SIGKILL)
			// The command may need SIGKILL too.
			_, killed, _ := strings.Cut(p.Finish().Stderr, "SIGKILL was needed for")
			wantPhrases(t, killed, fmt.Sprintf("actor (%d)", daemon.PID))
			if _, err := os.Stat(string(group)); err == nil {
				t.Errorf("%s is left", group)
			}
			wantNoRecords(t, b)
		})
	}
}

// withoutCapKill runs diewith as a root that may not signal other users, and
// returns the start of a shell line that becomes one.
func withoutCapKill(t *testing.T) (prefix []string, otherUser string) {
	t.Helper()
	testbed.RequireRoot(t)
	setpriv := testbed.RequireTool(t, "setpriv")
	return []string{setpriv, "--bounding-set", "-kill"}, fmt.Sprintf("%s --reuid %d", setpriv, testbed.Nobody)
}

func TestContainmentEndsAChildThatMayNotBeSignalled(t *testing.T) {
	for _, mode := range []string{"cgroup", "pidns"} {
		t.Run(mode, func(t *testing.T) {
			b := newBed(t)
			prefix, otherUser := withoutCapKill(t)
			requireContainment(t, b, mode)
			p := b.Start(append(prefix, wrap("--grace 0 --contain "+mode, shell(otherUser+` "$@" & read line`, act("say ready hold")...)...)...)...)
			p.Expect("ready")
			p.Send("")
			result := p.Finish()
			wantExit(t, result, 0)
			if strings.Contains(result.Stderr, "left") {
				t.Errorf("stderr: %s", result.Stderr)
			}
			wantNoRecords(t, b)
		})
	}
}

func TestUnavailableContainmentSaysWhyAndStartsNothing(t *testing.T) {
	for name, c := range map[string]struct {
		setup, mode, phrase string
		ordinary            bool
	}{
		"mount refused":  {"deny mount:EPERM", "pidns", "user namespaces", false},
		"clone3 refused": {"deny clone3:ENOSYS", "cgroup", "clone3", false},
		"not delegated":  {"", "cgroup", "Delegate=yes", true},
	} {
		t.Run(name, func(t *testing.T) {
			testbed.RequireRoot(t)
			b := newBed(t)
			if c.ordinary {
				b.AsOrdinaryUser()
			}
			if testbed.Portable {
				c.phrase = "-tags fallback"
			}
			p := b.Start(act(c.setup+" exec", wrap("--contain "+c.mode, act("say started")...)...)...)
			wantExit(t, p.Finish(), 125, "--contain "+c.mode+" is unavailable", c.phrase)
			wantCount(t, p, "started", 0)
			wantNoRecords(t, b)
		})
	}
}

func TestRefusesToRunSetuid(t *testing.T) {
	testbed.RequireRoot(t)
	b := newBed(t).AsOrdinaryUser()
	program, err := os.ReadFile(testbed.Diewith())
	b.Check(err)
	// Setuid to a user that owns nothing, so that the file is no way in.
	path := b.WriteFile("diewith", string(program), 0o755)
	b.Check(os.Chown(path, testbed.Nobody-1, testbed.Nobody-1))
	for _, bit := range []os.FileMode{os.ModeSetuid, os.ModeSetgid} {
		b.Check(os.Chmod(path, 0o755|bit))
		wantExit(t, b.Run(path, "--", "true"), 125, "setuid", "chmod")
		wantExit(t, b.Run(path, "sweep"), 125, "setuid")
	}
}
