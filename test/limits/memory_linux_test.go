package limits

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/diewith/diewith/test/testbed"
)

// Each of these jobs looks larger than the limit, and holds about 24 MiB. A second
// job then passes the limit for real, and the event says what the first counted for.
func TestOnlyWhatEndingWouldGiveBackCounts(t *testing.T) {
	const vfork = `import os; held = b"x" * (20 << 20); os.write(3, b"ready %d 0\n" % os.getpid())
os.posix_spawn("/bin/true", ["true"], {}, file_actions=[(os.POSIX_SPAWN_OPEN, 0, "fifo", os.O_RDONLY, 0)])`
	for name, c := range map[string]struct {
		script string
		// onlyLinux says that the model of macOS does not imitate it.
		onlyLinux bool
	}{
		"pages shared by a fork":   {script: "take 24 fork 5"},
		"shared memory":            {script: "share 24 fork 5"},
		"a mapped file":            {script: "take 24 map file"},
		"a mapped file in tmpfs":   {script: "take 24 map shm", onlyLinux: true},
		"pages lent to the kernel": {script: "lend 36 lend 36 take 24", onlyLinux: true},
		"forks that hide":          {script: "take 24 hide fork 5", onlyLinux: true},
		"a child of vfork":         {onlyLinux: true},
		"the same, without kcmp":   {onlyLinux: true},
	} {
		t.Run(name, func(t *testing.T) {
			b := memoryBed(t).AsOrdinaryUser()
			if c.onlyLinux {
				testbed.KernelLimit(t, "the case is about Linux's figures", testbed.MacOS, testbed.Sandbox)
			}
			job := hog("setsid " + c.script + " say ready hold")
			switch {
			case c.script == "":
				b.Check(syscall.Mkfifo(filepath.Join(b.Dir, "fifo"), 0o644))
				job = append([]string{"setsid"}, testbed.Python(t, vfork)...)
			case strings.HasSuffix(c.script, "file"):
				b.Check(os.Truncate(b.WriteFile("file", "", 0o644), 72*mebibyte))
			case strings.HasSuffix(c.script, "shm"):
				b.Check(os.Symlink(sharedFile(t, b, 72*mebibyte), filepath.Join(b.Dir, "shm")))
			}
			args := wrap("--max-memory 64M", agent(testbed.Quote(job...)+` & read line; "$HOG" setsid say second take 48 hold`)...)
			if strings.HasSuffix(name, "kcmp") {
				args = testbed.Act("deny kcmp:EPERM exec", args...)
			}
			r := startCommand(t, b, b.Command(args...))
			first := b.Pin(r.Expect("ready").PID)
			r.Send("")
			e := r.wantJobEnded(r.Expect("second").PID)
			if counted := (e.Total - e.Held) / mebibyte; counted < 20 || counted > 32 || first.Gone() {
				t.Errorf("the first job counted for %d MiB%s", counted, r.Process)
			}
			r.wantCommandWentOn()
		})
	}
}

func sharedFile(t *testing.T, b *testbed.Bed, size int64) string {
	t.Helper()
	file, err := os.CreateTemp("/dev/shm", "diewith-test-")
	if err != nil {
		testbed.Unavailable(t, "needs /dev/shm: %v", err)
	}
	defer file.Close()
	t.Cleanup(func() { _ = os.Remove(file.Name()) })
	b.Check(file.Chmod(0o644))
	b.Check(file.Truncate(size))
	return file.Name()
}

func TestMemoryCountsThoughItsFiguresAreHidden(t *testing.T) {
	testbed.KernelLimit(t, "the case is about Linux's figures", testbed.MacOS, testbed.Sandbox)
	r := start(t, memoryBed(t).AsOrdinaryUser(), "--max-memory 32M", agent(`"$HOG" setsid hide say ready take 40 hold`)...)
	r.wantJobEnded(r.Expect("ready").PID)
	r.wantCommandWentOn()
}

func TestWritingToPagesThatAForkSharesCounts(t *testing.T) {
	r := start(t, memoryBed(t), "--max-memory 64M", agent(`"$HOG" setsid take 48 fork 1 say ready line say writing dirty hold`)...)
	job := r.Expect("ready").PID
	if r.GoneWithin(300 * time.Millisecond) { // in which it is found to be within the limit
		t.Fatal("the run has ended")
	}
	r.Send("")
	r.Expect("writing")
	r.wantJobEnded(job)
	r.wantCommandWentOn()
}
