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
			cmd.WaitDelay = cmp.Or(cmd.WaitDelay, options.longestStop()+pipeDelay)
		}
		var pid int
		if p.status, pid, err = start(p.hurried, cmd, options, forceSignal); err != nil {
			return err
		}
		p.watcher, p.run.PID, p.command = cmd, cmd.Process.Pid, identify(pid, cmd.Process.Pid)
		return nil
	})
}

// identify returns the identity of a watcher's descendant. If that has exited, so
// that the number may be a stranger's, only the PID is set.
func identify(pid, watcher int) proc.Identity {
	info, err := proc.Read(pid)
	if ancestors, _ := proc.Ancestors(pid); err != nil || !slices.Contains(ancestors, watcher) {
		return proc.Identity{PID: pid}
	}
	return info.Identity
}

// Adopt brings a running process from [Children] into the group, so that its
// tree also dies with this process. Whoever started it must still wait for it.
//
// The watcher is then no ancestor of the tree. It finds descendants by ancestry
// and session, and misses one that is orphaned before it is seen; the run does
// not show in `diewith ps`. Prefer [Wrap] where the command can be reached
// before it starts. Options.Contain and OnStop are refused.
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
		keep := killWhenDone(p.hurried, cmd.Process)
		reply, _ := io.ReadAll(ready)
		keep()
		if len(reply) == 0 {
			return errors.Join(fmt.Errorf("diewith: cannot adopt process %d; it may have exited", child.PID), cmd.Wait())
		}
		p.watcher, p.run.PID, p.command, p.adopted = cmd, child.PID, child.identity, true
		return nil
	})
}

// add takes the name first, so that a stop finds a run that is still starting. It
// holds no lock meanwhile, as the host's initialisers can make a start slow.
func (g *Group) add(options Options, start func(*Process) error) (*Process, error) {
	p := &Process{
		run: Run{Name: options.Name, Scope: options.Scope}, options: options, result: Result{Code: -1},
		settled: make(chan struct{}), done: make(chan struct{}),
	}
	p.hurried, p.hurry = context.WithCancel(context.Background())
	if !g.enter(p) {
		p.hurry()
		return nil, p.wrapError(ErrNameInUse)
	}
	err := start(p)
	if err != nil {
		p.leave()
	}
	// A stop that gives up hurries the run and then looks whether it has settled.
	// With the opposite order here, at least one of the two ends it.
	close(p.settled)
	abandoned := p.hurried.Err() != nil
	if err == nil {
		go p.reap()
	} else {
		p.hurry()
	}
	if abandoned {
		_ = p.stop(p.hurried) // it says that it had to kill
		err = p.wrapError(errors.New("it was stopped while it was starting"))
	}
	if err != nil {
		return nil, err
	}
	return p, nil
}

// enter gives a run its name, unless that is taken.
func (g *Group) enter(p *Process) (entered bool) {
	id := key{p.run.Scope, p.run.Name}
	p.leave = func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		if g.processes[id] == p {
			delete(g.processes, id)
		}
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.processes[id] != nil {
		return false
	}
	if g.processes == nil {
		g.processes = map[key]*Process{}
	}
	g.processes[id] = p
	return true
}

// List returns the runs that have started, ordered by scope and name.
func (g *Group) List() []Run {
	var runs []Run
	for _, p := range g.matching(func(key) bool { return true }) {
		if p.hasSettled() && p.watcher != nil {
			runs = append(runs, p.run)
		}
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
// once and the error wraps ctx's; Stop gives up 3 seconds after that, and so cuts
// Options.OnStop short. Either way the name is then free.
//
// A run that is still starting is stopped once it has started. If ctx is done
// first, Stop returns at once; the call that is starting the run then kills it, and
// returns an error.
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
// The error names survivors, processes that may be strangers, and unreadable records.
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
