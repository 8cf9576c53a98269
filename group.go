package diewith

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/diewith/diewith/internal/end/stop"
	"github.com/diewith/diewith/internal/sys/proc"
)

// Group is a set of runs, each known by its scope and name. A run leaves the
// group once its tree is gone, and its name is then free. The zero value is
// ready to use, also after Shutdown, and is safe for concurrent use.
type Group struct {
	mu        sync.Mutex
	processes map[key]*Process
}

type key struct{ scope, name string }

// pipeDelay bounds the wait for pipes that a spared process still holds.
const pipeDelay = 250 * time.Millisecond

// Start starts cmd as [Start] does. The group calls cmd.Wait, which closes the
// pipes from cmd.StdoutPipe; to read output to its end, set cmd.Stdout instead.
// Unless cmd.WaitDelay is set, that has 250 ms after the tree's end to take it.
// A cmd.Stdin that is not a file must not block for ever, or os/exec keeps a
// goroutine on it.
func (g *Group) Start(cmd *exec.Cmd, options Options) (*Process, error) {
	program := cmd.Path
	if len(cmd.Args) > 0 {
		program = cmd.Args[0]
	}
	options.Name = cmp.Or(options.Name, filepath.Base(program))
	return g.add(options, func(p *Process) (err error) {
		// With a context, WaitDelay also runs from its end until the watcher is killed.
		if cmd.Cancel == nil {
			cmd.WaitDelay = cmp.Or(cmd.WaitDelay, pipeDelay)
		} else {
			cmd.WaitDelay = cmp.Or(cmd.WaitDelay, options.grace()+stop.DrainTime+pipeDelay)
		}
		if p.status, p.command, err = start(cmd, options, forceSignal); err != nil {
			return err
		}
		p.watcher, p.run.PID = cmd, cmd.Process.Pid
		return nil
	})
}

// Adopt brings a running process from [Children] into the group, so that its
// tree also dies with this process. Whoever started it must still wait for it.
//
// The watcher is then no ancestor of the tree. It finds descendants by ancestry
// and session, and misses one that is orphaned before it is seen; the run does
// not show in `diewith ps`. Prefer [Wrap] where the command can be reached
// before it starts.
func (g *Group) Adopt(child Child, options Options) (*Process, error) {
	if child.PID <= 1 || child.PID != child.identity.PID {
		return nil, errors.New("diewith: adopt a Child that Children returned")
	}
	if ancestors, _ := proc.Ancestors(os.Getpid()); child.PID == os.Getpid() || slices.Contains(ancestors, child.PID) {
		return nil, fmt.Errorf("diewith: cannot adopt process %d, whose tree holds this process", child.PID)
	}
	if options.Name == "" && len(child.Args) > 0 {
		options.Name = filepath.Base(child.Args[0])
	}
	return g.add(options, func(p *Process) error {
		cmd, err := adopter(child.identity, options)
		if err != nil {
			return err
		}
		ready, err := cmd.StdoutPipe()
		if err == nil {
			err = cmd.Start()
		}
		if err != nil {
			return err
		}
		if reply, _ := io.ReadAll(ready); len(reply) == 0 {
			return errors.Join(fmt.Errorf("diewith: cannot adopt process %d; it may have exited", child.PID), cmd.Wait())
		}
		p.watcher, p.run.PID, p.command, p.adopted = cmd, child.PID, child.PID, true
		return nil
	})
}

// add holds the lock while it starts the watcher, so that a Shutdown sees
// either the whole run or none of it.
func (g *Group) add(options Options, start func(*Process) error) (*Process, error) {
	id := key{options.Scope, options.Name}
	p := &Process{run: Run{Name: options.Name, Scope: options.Scope}, options: options, result: Result{Code: -1}, done: make(chan struct{})}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.processes[id] != nil {
		return nil, p.wrapError(ErrNameInUse)
	}
	p.leave = func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		if g.processes[id] == p {
			delete(g.processes, id)
		}
	}
	if err := start(p); err != nil {
		return nil, err
	}
	if g.processes == nil {
		g.processes = map[key]*Process{}
	}
	g.processes[id] = p
	p.hurried, p.hurry = context.WithCancel(context.Background())
	go p.reap()
	return p, nil
}

// List returns the runs, ordered by scope and name.
func (g *Group) List() []Run {
	var runs []Run
	for _, p := range g.matching(func(key) bool { return true }) {
		runs = append(runs, p.run)
	}
	return runs
}

func (g *Group) matching(match func(key) bool) []*Process {
	g.mu.Lock()
	defer g.mu.Unlock()
	var processes []*Process
	for id, p := range g.processes {
		if match(id) {
			processes = append(processes, p)
		}
	}
	slices.SortFunc(processes, func(a, b *Process) int {
		return cmp.Or(cmp.Compare(a.run.Scope, b.run.Scope), cmp.Compare(a.run.Name, b.run.Name))
	})
	return processes
}

// Stop ends one run and returns once its tree is gone, whatever the command's
// status. If ctx is done before the grace period is, the tree gets SIGKILL at
// once and the error wraps ctx's. Either way the name is then free.
func (g *Group) Stop(ctx context.Context, scope, name string) error {
	found := g.matching(func(id key) bool { return id == key{scope, name} })
	if len(found) == 0 {
		return (&Process{run: Run{Name: name, Scope: scope}}).wrapError(ErrNotFound)
	}
	return stopAll(ctx, found)
}

// StopScope stops the runs of one scope in parallel, and joins their errors.
func (g *Group) StopScope(ctx context.Context, scope string) error {
	return stopAll(ctx, g.matching(func(id key) bool { return id.scope == scope }))
}

// Shutdown stops every run in parallel, and joins their errors.
func (g *Group) Shutdown(ctx context.Context) error {
	return stopAll(ctx, g.matching(func(key) bool { return true }))
}

// Sweep ends this user's orphaned trees in the given scopes, or in all if none
// is given, as `diewith sweep` does. They may be left from an earlier host. No
// live run is touched. The PID of each Run is that of its watcher, now dead.
func (g *Group) Sweep(ctx context.Context, scopes ...string) ([]Run, error) {
	return sweepScopes(ctx, scopes)
}

func stopAll(ctx context.Context, processes []*Process) error {
	errs := make([]error, len(processes))
	var stops sync.WaitGroup
	for i, p := range processes {
		stops.Go(func() { errs[i] = p.stop(ctx) })
	}
	stops.Wait()
	return errors.Join(errs...)
}
