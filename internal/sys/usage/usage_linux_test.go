//go:build !model

package usage

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

const mega = 1 << 20

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func writeFiles(t *testing.T, files map[string]string) (dir string) {
	t.Helper()
	dir = t.TempDir()
	for name, content := range files {
		path := filepath.Join(dir, name)
		must(0, os.MkdirAll(filepath.Dir(path), 0o700))
		must(0, os.WriteFile(path, []byte(content), 0o600))
	}
	return dir + "/"
}

func TestEveryFigureFollowsWhatTheProcessTakes(t *testing.T) {
	must(0, Check())
	figures := map[string]func(int) uint64{"Estimate": Estimate, "Held": Held, "Share": Share}
	before := map[string]uint64{}
	for name, figure := range figures {
		before[name] = figure(os.Getpid())
	}
	area := must(unix.Mmap(-1, 0, 32*mega, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS|unix.MAP_POPULATE))
	defer func() { must(0, unix.Munmap(area)) }()
	for name, figure := range figures {
		if grown := (figure(os.Getpid()) - before[name]) / mega; grown < 30 || grown > 38 {
			t.Errorf("%s grew by %d MiB, want 32", name, grown)
		}
		if nobodys := figure(1 << 30); nobodys != 0 {
			t.Errorf("%s of no process is %d", name, nobodys)
		}
	}
}

func TestCPUIncludesTheChildrenThatWereReaped(t *testing.T) {
	own := func() time.Duration {
		var reading unix.Timespec
		must(0, unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &reading))
		return time.Duration(reading.Nano())
	}
	child := exec.Command("sh", "-c", "i=0; while [ $i -lt 100000 ]; do i=$((i+1)); done")
	must(0, child.Run())
	var reaped unix.Rusage
	must(0, unix.Getrusage(unix.RUSAGE_CHILDREN, &reaped))
	children := time.Duration(reaped.Utime.Nano() + reaped.Stime.Nano())
	const rounding = 20 * time.Millisecond // of user and system time, each to a tick
	if before, got, after := own(), CPU(os.Getpid()), own(); got < before+children-rounding || got > after+children || children <= rounding {
		t.Errorf("got %v, want from %v to %v, and the children's %v", got, before, after, children)
	}
	if got := CPU(0) + CPU(1<<23); got != 0 {
		t.Errorf("no process has had %v", got)
	}
}

func TestTheMachinesFiguresAgreeWithProcfs(t *testing.T) {
	total := *must(must(procfs.NewDefaultFS()).Meminfo()).MemTotalBytes
	if got := must(Capacity()); got > total || got < 64*mega {
		t.Errorf("the capacity is %d, of %d", got, total)
	}
	if level := MachineLevel(); level.Memory < Held(os.Getpid()) || level.Tasks < 2 {
		t.Errorf("the level is %+v", level)
	}
}

func TestHeldOnEachGenerationOfKernel(t *testing.T) {
	const smaps = `00400000-00500000 r-xp 00000000 08:01 7 /usr/bin/app
Pss: 900 kB
Anonymous: 4 kB
SwapPss: 0 kB
VmFlags: rd ex
00600000-00700000 rw-p 00000000 00:00 0 [heap]
Pss: 100 kB
Anonymous: 200 kB
LazyFree: 10 kB
Swap: 60 kB
SwapPss: 30 kB
VmFlags: rd wr
00800000-00900000 rw-s 00000000 00:01 9 /dev/zero (deleted)
Pss: 50 kB
Anonymous: 0 kB
VmFlags: rd wr sh
00a00000-00b00000 rw-s 00000000 00:19 3 /dev/shm/kept
Pss: 700 kB
Anonymous: 0 kB
VmFlags: rd wr sh
`
	const much = "RssShmem: 9000 kB"
	const heading = "00400000-00b00000 ---p 00000000 00:00 0 [rollup]\n"
	for name, c := range map[string]struct {
		rollup, status string
		want           uint64
	}{
		"totals by kind, with swap": {heading + "Pss: 9000 kB\nPss_Anon: 500 kB\nPss_Shmem: 7 kB\nLazyFree: 100 kB\nSwap: 80 kB\nSwapPss: 40 kB\n", "RssShmem: 14 kB", 447},
		"shared memory":             {heading + "Pss_Anon: 104 kB\nPss_Shmem: 750 kB\n", much, 174},
		"a deleted file on disk":    {heading + "Pss_Anon: 104 kB\nPss_Shmem: 1 kB\n", much, 125},
		"totals with no kinds":      {heading + "Pss: 1750 kB\n", much, 174},
		"no totals":                 {"", "", 174},
	} {
		if got := must(heldIn(writeFiles(t, map[string]string{"smaps": smaps, "smaps_rollup": c.rollup}), []byte(c.status))); got != c.want<<10 {
			t.Errorf("%s: got %d kB, want %d", name, got>>10, c.want)
		}
	}
}

func TestAContainersLimitIsTheCapacity(t *testing.T) {
	const machine = 8000
	for name, c := range map[string]struct {
		membership string
		files      map[string]string
		want       uint64
	}{
		"no cgroup":           {"", nil, machine},
		"no limit":            {"0::/a\n", map[string]string{"a/memory.max": "max\n"}, machine},
		"a cgroup namespace":  {"0::/\n", map[string]string{"memory.max": "2000\n"}, 2000},
		"an ancestor's limit": {"0::/a/b:c\n", map[string]string{"a/memory.max": "1000\n", "a/b:c/memory.max": "3000\n"}, 1000},
		"version 1":           {"5:pids:/x\n4:memory:/a\n0::/\n", map[string]string{"memory/a/memory.limit_in_bytes": "500\n"}, 500},
		"version 1, no limit": {"4:memory:/\n", map[string]string{"memory/memory.limit_in_bytes": "9223372036854771712\n"}, machine},
		"a hidden path":       {"4:memory:/docker/abc\n", map[string]string{"memory/memory.limit_in_bytes": "700\n"}, 700},
	} {
		if got := withinCgroups(machine, writeFiles(t, c.files), c.membership); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}
