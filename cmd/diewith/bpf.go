//go:build (linux || darwin || freebsd || openbsd || netbsd) && !nobpf

package main

import (
	"github.com/diewith/diewith/bpf"
	"github.com/diewith/diewith/internal/end/watch"
	"github.com/diewith/diewith/internal/run/keeper"
)

// bpfSupport returns what a run needs of eBPF.
func bpfSupport() keeper.BPF {
	return keeper.BPF{
		Trace:     func() (keeper.TraceSource, error) { return bpf.TraceChildren() },
		WatchExit: func(pids ...int) (watch.Hint, error) { return bpf.WatchExit(pids...) },
	}
}

// traceTree traces a running tree.
func traceTree(pid int) (keeper.TraceSource, error) { return bpf.TraceTree(pid) }

// checkBPF says why eBPF cannot be used, or returns nil.
func checkBPF() error { return bpf.Check() }
