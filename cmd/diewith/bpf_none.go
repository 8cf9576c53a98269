//go:build (linux || darwin || freebsd || openbsd || netbsd) && nobpf

package main

import (
	"errors"

	"github.com/diewith/diewith/internal/end/watch"
	"github.com/diewith/diewith/internal/run/keeper"
)

// bpfSupport returns what a run needs of eBPF.
func bpfSupport() keeper.BPF {
	return keeper.BPF{
		Trace:     func() (keeper.TraceSource, error) { return nil, checkBPF() },
		WatchExit: func(...int) (watch.Hint, error) { return nil, checkBPF() },
	}
}

// traceTree traces a running tree.
func traceTree(int) (keeper.TraceSource, error) { return nil, checkBPF() }

// checkBPF says why eBPF cannot be used, or returns nil.
func checkBPF() error {
	return errors.New("eBPF was left out of this build; install the full one, built without -tags nobpf")
}
