//go:build linux

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/diewith/diewith/test/testbed"
)

// patience bounds every wait. It only keeps a failure from hanging.
const patience = 2 * time.Minute

// The peers that targets refer to.
const (
	tini       = "tini"
	bubblewrap = "bubblewrap"
	// released is an earlier diewith, given with -released.
	released = "last release"
)

// wrapper is a program that runs a command.
type wrapper struct {
	name string
	// prefix goes before the command; its first word is the program's path.
	prefix []string
	// ours says that it is a diewith, which targets apply to.
	ours bool
}

var peers = []wrapper{
	{name: tini, prefix: []string{"tini", "-s", "-g", "-p", "SIGTERM", "--"}},
	{name: "dumb-init", prefix: []string{"dumb-init", "--"}},
	{name: "catatonit", prefix: []string{"catatonit", "--"}},
	{name: bubblewrap, prefix: []string{"bwrap", "--die-with-parent", "--unshare-pid", "--dev-bind", "/", "/", "--"}},
}

func diewithAt(name, path string) wrapper {
	return wrapper{name: name, prefix: []string{path, "--"}, ours: true}
}

func (w wrapper) path() string { return w.prefix[0] }

func (w wrapper) wrap(command ...string) []string { return slices.Concat(w.prefix, command) }

// bench is what the figures share, and what they have found.
type bench struct {
	quick bool
	// dir is scratch space, and workload the path of that program.
	dir, workload string
	// wrappers are the builds of diewith, then the peers that work here.
	wrappers []wrapper
	rows     []row
}

func newBench(o options) (*bench, error) {
	// The test bed removes its programs' directory even if we are killed.
	b := &bench{quick: o.quick, dir: filepath.Dir(testbed.Actor())}
	if err := b.setEnvironment(); err != nil {
		return nil, err
	}
	if err := b.buildWorkload(); err != nil {
		return nil, err
	}
	for _, given := range o.builds {
		path, err := exec.LookPath(given)
		if err == nil {
			path, err = filepath.Abs(path)
		}
		if err != nil {
			return nil, err
		}
		b.wrappers = append(b.wrappers, diewithAt(given, path))
	}
	if len(o.builds) == 0 {
		b.wrappers = []wrapper{diewithAt("diewith", testbed.Program("diewith", "cmd/diewith"))}
	}
	if o.released != "" {
		b.wrappers = append(b.wrappers, wrapper{name: released, prefix: []string{o.released, "--"}})
	}
	for _, peer := range peers {
		if found, ok := b.findPeer(peer); ok {
			b.wrappers = append(b.wrappers, found)
		}
	}
	return b, nil
}

// setEnvironment keeps the user's settings and ledger out of the figures.
func (b *bench) setEnvironment() error {
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "DIEWITH_") {
			_ = os.Unsetenv(name) // never fails on Linux
		}
	}
	if err := os.Setenv("TMPDIR", b.dir); err != nil {
		return err
	}
	return os.Setenv("DIEWITH_STATE_DIR", filepath.Join(b.dir, "ledger"))
}

// findPeer resolves a peer's path and tries it, or says why it is left out.
func (b *bench) findPeer(peer wrapper) (_ wrapper, ok bool) {
	path, err := exec.LookPath(peer.path())
	if err != nil {
		warn("%s is left out, as it is not in PATH; install the package %[1]s", peer.name)
		return peer, false
	}
	peer.prefix = slices.Concat([]string{path}, peer.prefix[1:])
	if _, err := output(peer.wrap(b.workload, "exit")...); err != nil {
		warn("%s is left out, as it does not work here: %v", peer.name, err)
		return peer, false
	}
	return peer, true
}

func warn(format string, args ...any) { fmt.Fprintf(os.Stderr, "bench: "+format+"\n", args...) }

// builds returns the wrappers that are a diewith.
func (b *bench) builds() []wrapper {
	return b.only(func(w wrapper) bool { return w.ours })
}

// releases returns the builds and the last release.
func (b *bench) releases() []wrapper {
	return b.only(func(w wrapper) bool { return w.ours || w.name == released })
}

// inits returns the wrappers that are meant to be PID 1.
func (b *bench) inits() []wrapper {
	return b.only(func(w wrapper) bool { return w.name != bubblewrap })
}

func (b *bench) only(keep func(wrapper) bool) []wrapper {
	return slices.DeleteFunc(slices.Clone(b.wrappers), func(w wrapper) bool { return !keep(w) })
}

// scaled returns a size, a number of rounds or a span of time: in full, or a
// tenth of it in a quick run.
func scaled[T int | time.Duration](b *bench, full T) T {
	if b.quick {
		return max(full/10, 1)
	}
	return full
}
