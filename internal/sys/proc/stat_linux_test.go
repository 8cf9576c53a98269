//go:build !model

package proc

import (
	"math"
	"os"
	"runtime"
	"slices"
	"strconv"
	"syscall"
	"testing"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

const firstThreadExits = "first thread exits"

func init() {
	if os.Getenv(roleVariable) != firstThreadExits {
		return
	}
	// Locking during init keeps the main goroutine on the first thread.
	runtime.LockOSThread()
	roles[firstThreadExits] = func() {
		go func() {
			idle()
			os.Exit(0)
		}()
		_, _, _ = unix.Syscall(unix.SYS_EXIT, 0, 0, 0)
	}
}

func TestExitedFirstThreadIsNotAZombie(t *testing.T) {
	cmd := command(t, firstThreadExits)
	pid := start(t, cmd)
	eventually(t, "the first thread to exit", func() bool {
		return must(must(procfs.NewProc(pid))(t).Stat())(t).State == "Z"
	})
	info := must(Read(pid))(t)
	if info.Zombie || info.Gone() {
		t.Errorf("a process with live threads counts as dead: %+v", info)
	}
	check(t, cmd.Process.Kill())
	eventually(t, "the other threads to exit", info.Gone)
}

func TestAgreesWithProcfs(t *testing.T) {
	onTerminal := command(t, "idle")
	onTerminal.Stderr = openTerminal(t)
	onTerminal.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true, Ctty: 2}
	pids := []int{os.Getpid(), start(t, onTerminal)}
	if must(Read(pids[1]))(t).TTY == 0 {
		t.Error("the child on a terminal has none")
	}
	for _, name := range awkwardNames {
		pids = append(pids, start(t, commandNamed(t, name)))
	}
	for _, pid := range pids {
		other := must(procfs.NewProc(pid))(t)
		stat := must(other.Stat())(t)
		want := Info{
			Identity: Identity{PID: stat.PID, Birth: Birth(stat.Starttime)},
			PPID:     stat.PPID, PGID: stat.PGRP, SID: stat.Session, TTY: uint64(stat.TTY), Name: stat.Comm, Foreground: stat.TPGID == stat.PGRP,
		}
		got := must(Read(pid))(t)
		want.Serial = got.Serial // procfs has none
		if got != want {
			t.Errorf("Read = %+v, procfs has %+v", got, want)
		}
		if got, want := must(Args(pid))(t), must(other.CmdLine())(t); !slices.Equal(got, want) {
			t.Errorf("Args = %q, procfs has %q", got, want)
		}
		if !slices.Equal(must(Environ(pid))(t), must(other.Environ())(t)) {
			t.Errorf("the environments of process %d differ", pid)
		}
		if got, want := must(Owner(pid))(t), must(other.NewStatus())(t).UIDs[0]; uint64(got) != want {
			t.Errorf("Owner = %d, procfs has %d", got, want)
		}
		// Each side rounds the boot time down to a second, from its own reading.
		created := float64(must(CreateTime(got.Birth))(t).UnixMilli()) / 1000
		if want := must(stat.StartTime())(t); math.Abs(created-want) > 1.001 {
			t.Errorf("CreateTime = %f, procfs has %f", created, want)
		}
	}
}

func openTerminal(t *testing.T) *os.File {
	t.Helper()
	controller := must(os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0))(t)
	t.Cleanup(func() { _ = controller.Close() })
	check(t, unix.IoctlSetPointerInt(int(controller.Fd()), unix.TIOCSPTLCK, 0))
	number := must(unix.IoctlGetUint32(int(controller.Fd()), unix.TIOCGPTN))(t)
	terminal := must(os.OpenFile("/dev/pts/"+strconv.Itoa(int(number)), os.O_RDWR|unix.O_NOCTTY, 0))(t)
	t.Cleanup(func() { _ = terminal.Close() })
	return terminal
}
