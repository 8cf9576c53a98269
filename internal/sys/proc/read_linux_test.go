//go:build !model

package proc

import (
	"os/exec"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

func TestTableLeavesOutAProcessBornAfterTheListing(t *testing.T) {
	older := start(t, command(t, "idle"))
	listedAt := present()
	eventually(t, "the clock's next tick", func() bool { return present() > listedAt })
	successor := start(t, command(t, "idle"))
	if table := readListed([]listed{{Identity: Identity{PID: older}}, {Identity: Identity{PID: successor}}}, listedAt, 0); len(table) != 1 || table[0].PID != older {
		t.Errorf("the table is %+v, want process %d alone", table, older)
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
