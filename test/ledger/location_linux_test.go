package ledger

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/test/testbed"
)

// withPrivateDefaults runs a test with no ledger variables, and with a /tmp and
// a /run that only its mount namespace sees.
func withPrivateDefaults(t *testing.T, test func(b bed)) {
	t.Helper()
	if testbed.ChosenModel() == testbed.MacOS {
		t.Skip("macOS keeps records elsewhere, which test/models tests")
	}
	t.Parallel()
	if !testbed.InOwnNamespace(t) {
		return
	}
	check := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	programs := filepath.Dir(testbed.Diewith())
	held, err := os.Open(programs)
	check(err)
	defer held.Close()
	for _, dir := range []string{"/tmp", "/run"} {
		check(unix.Mount("tmpfs", dir, "tmpfs", 0, ""))
	}
	check(os.MkdirAll(os.TempDir(), 0o755))
	check(os.MkdirAll(programs, 0o755))
	check(unix.Mount("/proc/self/fd/"+itoa(int(held.Fd())), programs, "", unix.MS_BIND, ""))
	b := bed{testbed.New(t), t}
	b.Env = slices.DeleteFunc(b.Env, func(entry string) bool {
		return strings.HasPrefix(entry, "DIEWITH_") || strings.HasPrefix(entry, "XDG_")
	})
	test(b)
}

// startWith starts a run with just these variables, and checks where its record is.
func (b bed) startWith(name, dir string, environment ...string) {
	b.t.Helper()
	cmd := b.Command(wrap("--name "+name, act(obedient)...)...)
	cmd.Env = append([]string{}, environment...)
	p := b.StartCommand(cmd)
	b.Ledger = dir
	b.awaitRun(p, p.PID, 1)
}

func TestPsFindsRunsWhateverTheirEnvironmentWas(t *testing.T) {
	withPrivateDefaults(t, func(b bed) {
		runtimeDir := "/run/user/0"
		b.Check(os.MkdirAll(runtimeDir, 0o700))
		b.startWith("desktop", runtimeDir+"/diewith", "XDG_RUNTIME_DIR="+runtimeDir)
		b.startWith("stripped", "/tmp/diewith-0")
		b.startWith("tmpdir", "/tmp/diewith-0", "TMPDIR="+b.Dir)
		b.startWith("apart", b.Dir+"/a/b", "XDG_RUNTIME_DIR="+runtimeDir, "DIEWITH_STATE_DIR="+b.Dir+"/a/b")
		b.wantNames("ps", "desktop", "stripped", "tmpdir")
		b.Env = append(b.Env, "XDG_RUNTIME_DIR="+runtimeDir)
		b.wantNames("ps", "desktop", "stripped", "tmpdir")
		b.Env = append(b.Env, "DIEWITH_STATE_DIR=a/b")
		b.wantNames("ps", "apart")
	})
}

func TestRuntimeDirectoryThatIsMissingOrAnothersIsPassedOver(t *testing.T) {
	testbed.RequireRoot(t)
	withPrivateDefaults(t, func(b bed) {
		b.Check(os.Mkdir("/run/theirs", 0o700))
		b.Check(os.Chown("/run/theirs", testbed.Nobody, testbed.Nobody))
		b.startWith("missing", "/tmp/diewith-0", "XDG_RUNTIME_DIR=/run/missing")
		b.startWith("su", "/tmp/diewith-0", "XDG_RUNTIME_DIR=/run/theirs")
		b.wantNames("ps", "missing", "su")
	})
}

func TestFullDiskStopsNoCommand(t *testing.T) {
	inNamespace(t, func(b bed) {
		b.Check(os.Mkdir(b.Ledger, 0o700))
		b.Check(unix.Mount("tmpfs", b.Ledger, "tmpfs", 0, "size=4k,mode=700"))
		defer func() { b.Check(unix.Unmount(b.Ledger, unix.MNT_DETACH)) }()
		b.WriteFile("ledger/filler", strings.Repeat("x", os.Getpagesize()), 0o600)
		b.wantSilentExit(b.Run(wrap("", act("exit 7")...)...), 7)
		b.wantRecords(1)
	})
}

func TestPID1KeepsNoRecord(t *testing.T) {
	inNamespace(t, func(b bed) {
		cmd := b.Command(shell(`mount -t proc proc /proc && exec "$@"`, wrap("", act("say ready line")...)...)...)
		cmd.SysProcAttr = testbed.NewNamespace()
		p := b.StartCommand(cmd)
		if parent := p.Expect("ready").PPID; parent != 1 {
			b.t.Errorf("the command's parent is %d", parent)
		}
		b.wantRecords(0)
		p.Send("")
		b.wantSilentExit(p.Finish(), 0)
	})
}

func TestSweepInAnotherPIDNamespaceLeavesOurRuns(t *testing.T) {
	testbed.OnlyLinux(t)
	inNamespace(t, func(b bed) {
		r := b.startRun("", obedient).crash()
		cmd := b.Command(shell(`mount -t proc proc /proc && "$1" sweep --active --all`, testbed.Diewith())...)
		cmd.SysProcAttr = testbed.NewNamespace()
		b.wantPhrases(b.StartCommand(cmd).Finish().Stdout, "nothing to sweep")
		b.wantAlive(r.ready...)
		b.wantNames("ps", "actor")
	})
}
