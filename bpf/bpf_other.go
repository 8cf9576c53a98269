//go:build !linux

package bpf

import "runtime"

type (
	tracer    struct{}
	exitWatch struct{}
)

func notLinux() error {
	return unsupported("Linux, and this is " + runtime.GOOS + ": run it in a Linux virtual machine")
}

func traceChildren() (*tracer, error)     { return nil, notLinux() }
func traceTree(int) (*tracer, error)      { return nil, notLinux() }
func watchExit([]int) (*exitWatch, error) { return nil, notLinux() }

func (*tracer) read() (Event, error) { return Event{}, notLinux() }
func (*tracer) finish()              {}
func (*tracer) lost() uint64         { return 0 }
func (*tracer) close() error         { return notLinux() }

func (*exitWatch) fd() int      { return -1 }
func (*exitWatch) drain()       {}
func (*exitWatch) close() error { return notLinux() }
