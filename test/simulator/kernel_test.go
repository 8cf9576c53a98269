//go:build linux || darwin || freebsd || openbsd || netbsd

package simulator

import (
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/diewith/diewith/internal/end/tree"
	"github.com/diewith/diewith/internal/sys/proc"
	"github.com/diewith/diewith/internal/sys/usage"
)

// These methods make a world a tree.System and a limit.Gauge.

func (w *world) Now() time.Duration { return w.now }

func (w *world) Mark() proc.Mark {
	// So few PIDs wrap round too often to order the births within a tick.
	mark, _ := proc.MarkAt(w.now, 0)
	return mark
}

func (w *world) Self() int     { return w.stopper.PID }
func (w *world) Reaps() uint64 { return w.reaps }

func (w *world) Read(pid int) (proc.Info, error) {
	w.call()
	if p := w.byPID[pid]; p != nil {
		return p.Info, nil
	}
	return proc.Info{}, proc.ErrGone
}

// TableSince lists the PIDs and then reads each, as on Linux.
func (w *world) TableSince(since proc.Birth) (table []proc.Info, _ error) {
	for _, listed := range slices.Clone(w.processes) {
		if row, err := w.Read(listed.PID); err == nil && w.byPID[listed.PID] == listed && row.Birth >= since {
			table = append(table, row)
		}
	}
	return table, nil
}

func (w *world) Activity(pid int) (proc.Activity, error) {
	w.call()
	p := w.byPID[pid]
	switch {
	case p == nil:
		return proc.Activity{}, proc.ErrGone
	case p.Zombie || p.dying:
		return proc.Activity{Exiting: true}, nil
	}
	p.readings++
	activity := proc.Activity{Running: p.busy || p.wakesForTimers && p.readings%3 == 0, DumpingCore: p.dumping}
	if p.manner == ignores {
		activity.Ignored = 1<<(syscall.SIGTERM-1) | 1<<(syscall.SIGINT-1)
	}
	activity.Handled = ^activity.Ignored
	return activity, nil
}

func (w *world) Owner(int) (int, error) { return 0, nil }

func (w *world) Streams(pid int) proc.Streams {
	if p := w.byPID[pid]; p != nil && !p.Zombie {
		if p.starting {
			p.starting = false
			id := p.pipes[0].ID
			return proc.Streams{Pipes: []proc.Pipe{{FD: 3, ID: id, Reads: true}, {FD: 63, ID: id, Writes: true}}}
		}
		return proc.Streams{Pipes: p.pipes}
	}
	return proc.Streams{StdinClosed: true}
}

func (w *world) Environ(pid int) ([]string, error) {
	w.call()
	switch p := w.byPID[pid]; {
	case p == nil:
		return nil, proc.ErrGone
	case p.marked:
		return tree.WithRun(nil, runID), nil
	}
	return []string{"HOME=/"}, nil
}

type family struct {
	*world
	own []int
}

func (w *world) Family() (tree.Family, error) {
	f := family{world: w}
	f.own = f.Children(w.Self())
	return f, nil
}

func (f family) Own() []int { return f.own }

func (f family) Children(pid int) (children []int) {
	f.call()
	for _, p := range f.processes {
		if p.PPID == pid {
			children = append(children, p.PID)
		}
	}
	return children
}

func (w *world) ChildState(pid int) (ours, exited bool) {
	w.call()
	p := w.byPID[pid]
	ours = p != nil && p.PPID == w.Self()
	return ours, ours && p.Zombie
}

func (w *world) Kill(pid int, sig syscall.Signal) error {
	w.call()
	if w.byPID[pid] == nil {
		return syscall.ESRCH
	}
	return w.send(w.byPID[pid], sig)
}

func (w *world) send(p *process, sig syscall.Signal) error {
	if p.forbidden {
		return syscall.EPERM
	}
	w.deliver(p, sig)
	return nil
}

func (w *world) Pin(pid int) tree.Handle {
	w.call()
	if !w.hasPidfs {
		return nil
	}
	return handle{w, w.byPID[pid]}
}

type handle struct {
	*world
	held *process
}

func (h handle) Close() error { return nil }

func (h handle) IsAlive(serial uint64) bool {
	return h.held != nil && h.held.Serial == serial && !h.held.Zombie
}

func (h handle) Signal(sig syscall.Signal) error {
	h.call()
	if h.held == nil || h.byPID[h.held.PID] != h.held {
		return os.ErrProcessDone
	}
	return h.send(h.held, sig)
}

func (w *world) Estimate(pid int) uint64 {
	if p := w.byPID[pid]; p != nil && !p.Zombie && p.memory != nil {
		return p.memory(w.now - p.born)
	}
	return 0
}

func (w *world) Held(pid int) uint64          { return w.Estimate(pid) }
func (w *world) ProcessorTime() time.Duration { return w.busy }
func (w *world) Aside(work func())            { work() }

func (w *world) MachineLevel() (level usage.Level) {
	for _, p := range w.processes {
		level.Memory, level.Tasks = level.Memory+w.Estimate(p.PID), level.Tasks+1
	}
	return level
}
