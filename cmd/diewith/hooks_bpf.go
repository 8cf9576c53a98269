//go:build (linux || darwin || freebsd || openbsd || netbsd) && !nobpf

package main

import (
	"github.com/diewith/diewith/bpf"
	"github.com/diewith/diewith/internal/keeper"
	"github.com/diewith/diewith/internal/tracelog"
	"github.com/diewith/diewith/internal/watch"
)

func hooks() keeper.Hooks {
	return keeper.Hooks{
		Trace:     func() (tracelog.Source, error) { return bpf.TraceChildren() },
		WatchExit: func(pids ...int) (watch.Hint, error) { return bpf.WatchExit(pids...) },
	}
}

func traceTree(pid int) (tracelog.Source, error) { return bpf.TraceTree(pid) }

func checkBPF() error { return bpf.Check() }
