package transparency

import (
	"debug/elf"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/diewith/diewith/test/testbed"
)

// The scheduler shares a core between autogroups first, and each session is one.
// So a nice value counts only in the launcher's autogroup, or in one as nice.
func TestNiceCountsAgainstTheLaunchersOtherWork(t *testing.T) {
	if _, err := os.Stat("/proc/self/autogroup"); err != nil {
		t.Skip("this kernel has no autogroups")
	}
	testbed.DirectAndWrapped(t, "", func(t *testing.T, b *testbed.Bed, wrapper testbed.Wrapper) {
		p := b.Start(shell(`nice -n 2 "$@"; exit`, act("say launched exec", wrapper(act(answering)...)...)...)...)
		command := p.Expect("ready").PID
		roundTrip(p, b.Pin(p.Expect("launched").PID))
		if got := readProc(command, "autogroup"); got != readProc(p.PID, "autogroup") && !strings.HasSuffix(got, " nice 2\n") {
			t.Errorf("the command is in an autogroup of its own: %s", got)
		}
	})
}

// readProc returns nothing for a process that is gone.
func readProc(pid int, name string) string {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, name))
	return string(text)
}

func TestRunsWhereSeccompAnswersWithSIGSYS(t *testing.T) {
	testbed.OnlyLinux(t)
	testbed.OnlyNative(t) // only the native handler survives the signal
	forEach(t, map[string]string{
		"pidfd_open":        "deny pidfd_open:SIGSYS",
		"pidfd_send_signal": "deny pidfd_send_signal:SIGSYS",
		"close_range":       "deny close_range:SIGSYS",
		"all three":         "deny pidfd_open:SIGSYS deny pidfd_send_signal:SIGSYS deny close_range:SIGSYS",
	}, func(t *testing.T, b *testbed.Bed, filter string) {
		args := wrap("--grace 1h", act("report SYS detach [ "+obedient+" ] line exit 4")...)
		p := b.Start(act(filter+" exec", args...)...)
		p.Expect("ready")
		p.Send("")
		b.WantExit(p.Finish(), 4, "ended 1 process")
		p.WantReports("asked")

		p = b.Start(act(filter+" launch wait", args...)...)
		p.Expect("ready")
		p.Signal(syscall.SIGKILL)
		if result := p.Finish(); !strings.Contains(result.Stderr, "ended 2 processes") {
			t.Errorf("after the launcher's death, stderr is:\n%.500s", result.Stderr)
		}
		p.WantReports("asked")
	})
}

func TestCoreThatIsBeingWrittenAtTheDeadlineIsWhole(t *testing.T) {
	testbed.KernelLimit(t, "it does not show that a core is being written", testbed.MacOS, testbed.Sandbox, testbed.OpenBSD)
	if pattern, _ := os.ReadFile("/proc/sys/kernel/core_pattern"); !strings.HasPrefix(string(pattern), "core") {
		t.Skipf("this machine sends cores elsewhere: %s", pattern)
	}
	const worker = `import os, resource
resource.setrlimit(resource.RLIMIT_CORE, (resource.RLIM_INFINITY,) * 2)
ballast = b"x" * (200 << 20)
os.write(3, b"ready %d\n" % os.getpid())
os.read(4, 1)`
	// By default the dump may fit in the time that readers get. The other order gives none.
	forEach(t, map[string]string{"default": "", "all": "--order all"}, func(t *testing.T, b *testbed.Bed, order string) {
		p := b.Start(wrap("--grace 10ms "+order, act("launch line exit 4", testbed.Python(t, worker)...)...)...)
		dumping := b.Pin(p.Expect("ready").PID)
		dumping.Signal(syscall.SIGABRT)
		b.Eventually("the dump begins", func() bool {
			return strings.Contains(readProc(dumping.PID, "status"), "CoreDumping:\t1") || dumping.Gone()
		})
		p.Send("")
		b.WantExit(p.Finish(), 4)
		cores, _ := filepath.Glob(b.Dir + "/core*") // the pattern is sound
		if len(cores) != 1 {
			t.Fatalf("the cores are %q", cores)
		}
		core, err := elf.Open(cores[0])
		b.Check(err)
		defer func() { _ = core.Close() }()
		info, err := os.Stat(cores[0])
		b.Check(err)
		last := core.Progs[len(core.Progs)-1]
		if whole := last.Off + last.Filesz; uint64(info.Size()) < whole {
			t.Errorf("the core has %d bytes of %d", info.Size(), whole)
		}
	})
}
