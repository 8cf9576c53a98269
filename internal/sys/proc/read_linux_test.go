//go:build !model

package proc

import (
	"errors"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

func TestTableLeavesOutAProcessBornAfterTheListing(t *testing.T) {
	older := start(t, command(t, "idle"))
	listedAt := present()
	eventually(t, "the clock's next tick", func() bool { return present() > listedAt })
	successor := start(t, command(t, "idle"))
	if table, _ := readListed([]listed{{Identity: Identity{PID: older}}, {Identity: Identity{PID: successor}}}, listedAt, 0); len(table) != 1 || table[0].PID != older {
		t.Errorf("the table is %+v, want process %d alone", table, older)
	}
}

func TestTableIsWholeOrAnErrorWhenDescriptorsAreShort(t *testing.T) {
	own, err := Read(os.Getpid())
	var limit unix.Rlimit
	firstFree, dupErr := unix.Dup(unix.Stderr)
	if err := errors.Join(err, dupErr, unix.Close(firstFree), unix.Getrlimit(unix.RLIMIT_NOFILE, &limit)); err != nil {
		t.Fatal(err)
	}
	defer func() { _ = unix.Setrlimit(unix.RLIMIT_NOFILE, &limit) }()

	_ = unix.Setrlimit(unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: uint64(firstFree) + 1, Max: limit.Max})
	if table, err := Table(); !slices.ContainsFunc(table, func(row Info) bool { return row.Is(own.Identity) }) {
		t.Errorf("with one descriptor free, our row is not among %d: %v", len(table), err)
	}
	_ = unix.Setrlimit(unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: 0, Max: limit.Max})
	if table, err := readListed([]listed{{Identity: Identity{PID: own.PID}}}, present(), 0); !errors.Is(err, unix.EMFILE) {
		t.Errorf("with none free, got %v, %v", table, err)
	}
}

// BenchmarkScan shows what the serials add to reading 1,000 processes.
func BenchmarkScan(b *testing.B) {
	var pids []int
	for range 1000 {
		cmd := exec.Command("sleep", "600")
		cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
		if err := cmd.Start(); err != nil {
			b.Fatal(err)
		}
		pid := cmd.Process.Pid
		_ = cmd.Process.Release() // an open pidfd would make the next one cheaper
		b.Cleanup(func() { _ = syscall.Kill(pid, syscall.SIGKILL) })
		pids = append(pids, pid)
	}
	for name, read := range map[string]func(pid int){
		"stat alone":   func(pid int) { _, _ = ReadStat(pid) },
		"with serials": func(pid int) { _, _ = Read(pid) },
	} {
		b.Run(name, func(b *testing.B) {
			var before, after unix.Timespec
			_ = unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &before)
			for b.Loop() {
				for _, pid := range pids {
					read(pid)
				}
			}
			_ = unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &after)
			b.ReportMetric(float64(after.Nano()-before.Nano())/1e6/float64(b.N), "cpu-ms/scan")
		})
	}
}
