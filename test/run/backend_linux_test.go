package run

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/diewith/diewith/test/testbed"
)

// Launchers that put a real seccomp filter on diewith.
const (
	noPidfd  = "deny pidfd_open:ENOSYS deny pidfd_send_signal:ENOSYS"
	noPdeath = "deny pidfd_open:EPERM deny pidfd_send_signal:EPERM deny pdeathsig:EPERM"
)

func TestEveryCaseOnThePdeathBackend(t *testing.T) {
	testbed.OnlyNative(t)
	variant{setup: noPidfd}.runCases(t)
}

func TestEveryCaseOnThePollBackend(t *testing.T) {
	testbed.OnlyNative(t)
	variant{setup: noPdeath}.runCases(t)
}

func TestCasesWithoutASubreaper(t *testing.T) {
	testbed.OnlyNative(t)
	variant{setup: "deny subreaper:EPERM", noReaper: true}.runCases(t)
}

func TestAutoStepsDownAsCallsAreRefused(t *testing.T) {
	testbed.OnlyNative(t)
	b := newBed(t)
	for setup, backend := range map[string]string{"": "pidfd", noPidfd: "pdeath", "deny pidfd_send_signal:EPERM": "pdeath", noPdeath: "poll"} {
		wantExit(t, b.Run(act(setup+" exec", wrap("-v", "true")...)...), 0, "watching with "+backend)
	}
}

func TestUnavailableBackendIsAnErrorThatSaysWhy(t *testing.T) {
	b := newBed(t)
	for backend, why := range map[string]string{"pidfd": "pidfd_open", "pdeath": "PR_SET_PDEATHSIG"} {
		if testbed.Portable {
			why = "-tags fallback"
		}
		p := b.Start(act(noPdeath+" exec", wrap("--backend "+backend, act("say started")...)...)...)
		wantExit(t, p.Finish(), 125, "--backend "+backend+" is unavailable", why)
		wantCount(t, p, "started", 0)
	}
}

func TestPortableVariantMakesNoneOfLinuxsProcessCalls(t *testing.T) {
	testbed.OnlyLinux(t) // the models make their kqueue out of pidfds
	if !testbed.Portable {
		t.Skip("tests the portable variant")
	}
	b := newBed(t)
	strace := []string{testbed.RequireTool(t, "strace"), "-f", "-o", "log", "-e", "trace=prctl,pidfd_open,pidfd_send_signal,kill"}
	wantExit(t, b.Run(append(strace, wrap("-q", shell("sleep 99 & exit 3")...)...)...), 3)
	log := readLog(b)
	wantPhrases(t, log, "SIGTERM")
	// It opens pidfds only to read their serials, which stand in for macOS's unique IDs.
	for _, call := range []string{"pidfd_send_signal", "SUBREAPER", "PDEATHSIG"} {
		if strings.Contains(log, call) {
			t.Errorf("%s was used:\n%s", call, log)
		}
	}
}

// procViews are shell lines that spoil /proc in a mount namespace.
func procViews() map[string]string {
	return map[string]string{
		"missing": "mount -t tmpfs none /proc",
		"hidepid": "mount -t proc -o hidepid=2,gid=12345 proc /proc",
		"foreign": "unshare -pf mount -t proc proc /proc",
	}
}

// underProcView returns a prefix that runs a command as an ordinary user, with
// that view of /proc.
func underProcView(t *testing.T, b *testbed.Bed, mount string) []string {
	t.Helper()
	testbed.RequireRoot(t)
	b.Check(os.Chown(b.Dir, testbed.Nobody, testbed.Nobody))
	script := fmt.Sprintf(`%s && exec %s --reuid %d --regid %[3]d --clear-groups "$@"`, mount, testbed.RequireTool(t, "setpriv"), testbed.Nobody)
	return append([]string{testbed.RequireTool(t, "unshare"), "-m"}, shell(script)...)
}

func TestEveryShapeEndsWithoutAGoodProc(t *testing.T) {
	testbed.OnlyNative(t)
	t.Parallel()
	for view, mount := range procViews() {
		for _, backend := range []string{"pidfd", "poll"} {
			for _, shape := range testbed.Shapes() {
				t.Run(view+"/"+backend+"/"+shape.Name, func(t *testing.T) {
					b := newBed(t)
					wrapper := append(underProcView(t, b, mount), wrap("--grace 200ms --backend "+backend)...)
					wantPhrases(t, b.RunCase("", wrapper, shape, testbed.LauncherKilled).Stderr, "launcher")
				})
			}
		}
	}
}

func TestWorkerUnderALiveLeaderGetsSigtermWithoutProc(t *testing.T) {
	testbed.OnlyNative(t)
	b := newBed(t)
	command := wrap(longGrace, act("ignore TERM group [ on TERM [ say asked exit 0 ] say ready hold ] wait exit 4")...)
	p := b.Start(append(underProcView(t, b, procViews()["missing"]), command...)...)
	p.Expect("ready")
	p.Signal(syscall.SIGTERM)
	wantSilentExit(t, p.Finish(), 4)
	wantCount(t, p, "asked", 1)
}

func TestWithNeitherSubreaperNorProcTheGroupIsEndedWithAWarning(t *testing.T) {
	b := newBed(t)
	// A shell has no handler, so its status is settled as SIGTERM is sent, and cannot race the SIGKILL.
	leader := shell(`"$@" & wait`, act("ignore TERM say ready hold")...)
	command := act("deny subreaper:EPERM exec", wrap("--grace 0", leader...)...)
	p := b.Start(append(underProcView(t, b, procViews()["missing"]), command...)...)
	p.Expect("ready")
	p.Signal(syscall.SIGTERM)
	wantExit(t, p.Finish(), 143, "only the command's process group")
}

func TestSpareWithoutProcStartsNothing(t *testing.T) {
	b := newBed(t)
	result := b.Run(append(underProcView(t, b, procViews()["missing"]), wrap("--spare x", "echo", "started")...)...)
	wantExit(t, result, 125, "mount /proc")
	if result.Stdout != "" {
		t.Errorf("stdout: %s", result.Stdout)
	}
}

func TestTreeIsFoundWithoutChildrenFiles(t *testing.T) {
	testbed.OnlyNative(t)
	if !testbed.InOwnNamespace(t) {
		return
	}
	b := testbed.New(t)
	script := "ignore TERM detach [ ignore TERM group [ on TERM [ say asked exit 0 ] say ready hold ] wait ] say command wait exit 4"
	p := b.Start(wrap(allAtOnce, act(script)...)...)
	keeper := p.Expect("command").PPID
	p.Expect("ready")
	// The keeper now finds no children file, as on a kernel built without them.
	b.Check(syscall.Mount("none", fmt.Sprintf("/proc/%d/task/%[1]d", keeper), "tmpfs", 0, ""))
	p.Signal(syscall.SIGTERM)
	wantSilentExit(t, p.Finish(), 4)
	wantCount(t, p, "asked", 1)
}

type doctorReport struct {
	Backend, Guarantee string
	Features           []struct {
		Name, Detail string
		Available    bool
	}
	SelfTest struct{ Passed bool } `json:"self_test"`
}

func (r doctorReport) offers(name string) bool {
	for _, feature := range r.Features {
		if feature.Name == name {
			return feature.Available
		}
	}
	return false
}

func TestDoctorReportsWhatItFindsAndProvesIt(t *testing.T) {
	for setup, backend := range map[string]string{"": "pidfd", noPidfd: "pdeath", noPdeath: "poll"} {
		t.Run(backend, func(t *testing.T) {
			if testbed.Portable {
				backend = "poll"
			}
			b := newBed(t).AsOrdinaryUser()
			b.Env = append(b.Env, "HOME="+b.Dir)
			result := b.Run(act(setup+" exec", testbed.Diewith(), "doctor", "--json")...)
			wantSilentExit(t, result, 0)
			var report doctorReport
			b.Check(json.Unmarshal([]byte(result.Stdout), &report))
			if report.Backend != backend || !report.SelfTest.Passed || report.offers("pidfd") != (backend == "pidfd") ||
				report.offers("subreaper") == testbed.Portable || report.offers("bpf") || report.Guarantee == "" {
				t.Errorf("report: %s", result.Stdout)
			}
			wantNoRecords(t, b)
		})
	}
}

func TestDoctorFailsWhenItsProofDoes(t *testing.T) {
	result := newBed(t).Run(act(noPidfd+" exec", testbed.Diewith(), "doctor", "--backend", "pidfd")...)
	wantExit(t, result, 1)
	wantPhrases(t, result.Stdout, "FAILED", "--backend pidfd is unavailable")
}
