//go:build (linux || darwin || freebsd || openbsd || netbsd) && !nobpf

package early

import (
	"github.com/diewith/diewith/bpf"
	"github.com/diewith/diewith/internal/end/watch"
	"github.com/diewith/diewith/internal/run/keeper"
)

// BPF returns what a run needs of eBPF.
func BPF() keeper.BPF {
	return keeper.BPF{
		Trace:     func() (keeper.TraceSource, error) { return bpf.TraceChildren() },
		WatchExit: func(pids ...int) (watch.Hint, error) { return bpf.WatchExit(pids...) },
	}
}

// TraceTree traces a running tree.
func TraceTree(pid int) (keeper.TraceSource, error) { return bpf.TraceTree(pid) }

// CheckBPF says why eBPF cannot be used, or returns nil.
func CheckBPF() error { return bpf.Check() }
