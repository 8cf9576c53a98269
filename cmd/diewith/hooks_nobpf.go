//go:build (linux || darwin || freebsd || openbsd || netbsd) && nobpf

package main

import (
	"errors"

	"github.com/diewith/diewith/internal/keeper"
	"github.com/diewith/diewith/internal/tracelog"
	"github.com/diewith/diewith/internal/watch"
)

func hooks() keeper.Hooks {
	return keeper.Hooks{
		Trace:     func() (tracelog.Source, error) { return nil, checkBPF() },
		WatchExit: func(...int) (watch.Hint, error) { return nil, checkBPF() },
	}
}

func traceTree(int) (tracelog.Source, error) { return nil, checkBPF() }

func checkBPF() error {
	return errors.New("eBPF was left out of this build; install the full one, built without -tags nobpf")
}
