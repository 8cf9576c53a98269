package testbed

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/diewith/diewith/internal/end/tree"
	"github.com/diewith/diewith/internal/sys/proc"
)

// Pinned is a process that the test started through another. Its PID can be
// recycled without a stranger being taken for it.
type Pinned struct {
	proc.Info
	bed *Bed
}

// Pin pins a live process.
func (b *Bed) Pin(pid int) Pinned {
	b.t.Helper()
	info, err := proc.Read(pid)
	if err != nil {
		b.t.Fatalf("pin process %d: %v", pid, err)
	}
	return Pinned{info, b}
}

// Known pins the process that a row was read from.
func (b *Bed) Known(info proc.Info) Pinned { return Pinned{info, b} }

// Signal signals the process, unless it is gone.
func (p Pinned) Signal(sig syscall.Signal) {
	p.bed.t.Helper()
	if err := tree.Known(p.Identity).Signal(sig); !errors.Is(err, os.ErrProcessDone) {
		p.bed.Check(err)
	}
}

// SignalGroup signals the group that the process leads, unless it is gone.
func (p Pinned) SignalGroup(sig syscall.Signal) {
	if p.PGID == p.PID && !p.Gone() {
		_ = syscall.Kill(-p.PID, sig) // it may have exited since
	}
}

// Keeper returns the keeper of this front, once that has finished starting. Its command
// can report before the keeper has armed the tripwire and told the front.
func (p Pinned) Keeper() Pinned {
	p.bed.t.Helper()
	table, err := proc.Table()
	p.bed.Check(err)
	for _, info := range table {
		if args, _ := proc.Args(info.PID); info.PPID == p.PID && len(args) > 0 && args[0] == "diewith-keeper" {
			p.bed.Eventually("the keeper has left its directory, which it does last", func() bool {
				directory, err := os.Readlink(fmt.Sprintf("/proc/%d/cwd", info.PID))
				return err != nil || directory == "/" // only Linux tells
			})
			return Pinned{info, p.bed}
		}
	}
	p.bed.t.Fatalf("process %d has no keeper", p.PID)
	return Pinned{}
}

// Crash is KillBoth, but the whole tree survives, as it does on a system where the
// kernel cannot end the command's group.
func (p Pinned) Crash() {
	p.bed.t.Helper()
	defer p.HoldPipes()()
	p.KillBoth()
}

// KillBoth kills a front and its keeper, and gives neither time to act.
func (p Pinned) KillBoth() {
	p.bed.t.Helper()
	keeper := p.Keeper()
	p.Signal(syscall.SIGSTOP)
	p.AwaitStopped(true)
	keeper.Signal(syscall.SIGKILL)
	keeper.AwaitGone()
	p.Signal(syscall.SIGKILL)
	p.AwaitGone()
}

// HoldPipes opens both ends of each pipe that the process holds, so that
// its death closes none of them until release is called.
func (p Pinned) HoldPipes() (release func()) {
	var held []int
	paths, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", p.PID)) // the pattern is sound
	for _, path := range paths {
		if target, _ := os.Readlink(path); strings.HasPrefix(target, "pipe:") {
			if fd, err := syscall.Open(path, syscall.O_RDWR|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0); err == nil {
				held = append(held, fd)
			}
		}
	}
	return func() {
		for _, fd := range held {
			_ = syscall.Close(fd)
		}
	}
}

// AwaitGone waits for the process to exit.
func (p Pinned) AwaitGone() {
	p.bed.t.Helper()
	p.bed.Eventually(p.Name+" exits", p.Gone)
}

// AwaitStopped waits for the process to be stopped, or to be running.
func (p Pinned) AwaitStopped(stopped bool) {
	p.bed.t.Helper()
	p.bed.Eventually(p.Name+" stops or continues", func() bool {
		info, err := proc.Read(p.PID)
		return err == nil && info.Stopped == stopped
	})
}

// Eventually polls for a state of the kernel that no event announces.
func (b *Bed) Eventually(what string, holds func() bool) {
	b.t.Helper()
	for deadline := time.Now().Add(b.Patience); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.t.Fatalf("gave up waiting until %s", what)
		}
	}
}
