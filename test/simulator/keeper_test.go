//go:build linux || darwin || freebsd || openbsd || netbsd

package simulator

import (
	"flag"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/diewith/diewith/internal/end/drive"
	"github.com/diewith/diewith/internal/end/limit"
	"github.com/diewith/diewith/internal/end/result"
	"github.com/diewith/diewith/internal/end/stop"
	"github.com/diewith/diewith/internal/end/tree"
	"github.com/diewith/diewith/internal/sys/proc"
)

var (
	schedules = flag.Uint64("schedules", 20000, "how many schedules the stop is given; the slower tests take a share of that")
	oneSeed   = flag.Uint64("seed", 0, "replay just this schedule, and with -v show its events")
)

// forSchedules plays one schedule in every so many, and reports the first few that have a fault.
func forSchedules(t *testing.T, oneIn uint64, play func(w *world)) {
	t.Helper()
	var (
		next, failures atomic.Uint64
		players        sync.WaitGroup
	)
	try := func(seed uint64, trace func(string, ...any)) {
		w := newWorld(seed, trace)
		play(w)
		if len(w.faults) > 0 {
			failures.Add(1)
			t.Errorf("with -seed %d: %s", seed, strings.Join(w.faults, "; "))
		}
	}
	if *oneSeed != 0 {
		try(*oneSeed, t.Logf)
		return
	}
	for range runtime.GOMAXPROCS(0) {
		players.Go(func() {
			for seed := next.Add(1); seed <= *schedules/oneIn && failures.Load() < 5; seed = next.Add(1) {
				try(seed, nil)
			}
		})
	}
	players.Wait()
}

// command is a tree.Command in a world.
type command struct {
	*world
	process *process
	began   proc.Info
}

func (c command) Info() proc.Info                 { return c.began }
func (c command) Exited() bool                    { return c.process.Zombie }
func (c command) SignalGroup(syscall.Signal) bool { return false }

func (c command) Member() *tree.Member {
	if c.Exited() {
		return nil
	}
	return tree.KnownOn(c.world, c.began.Identity)
}

// keeper stands in for the loop of package supervise.
type keeper struct {
	command
	options drive.Options
	subject drive.Subject
	driver  *drive.Driver
	limiter *limit.Limiter
}

// startRun starts the command, in a group of its own.
func (w *world) startRun(options drive.Options) *keeper {
	p := w.fork(w.keeper)
	p.PGID = p.PID
	k := &keeper{command: command{w, p, p.Info}, options: options}
	k.supervise()
	return k
}

// supervise makes the driver of whichever of diewith's processes now has the tree.
func (k *keeper) supervise() {
	k.subject = drive.Subject{Command: k.command, System: k.world, Inherited: &tree.Inherited{}, Reaper: k.hasSubreaper}
	if k.hasSubreaper {
		k.subject.Finder = tree.DescendantsOn(k.world, k.front.SID)
	} else {
		k.subject.Table = tree.NewTable(k.keeper.Birth)
		k.subject.Table.System = k.world
		signature := tree.Signature{
			Run: runID, Keeper: k.keeper.Identity, Command: k.began.Identity,
			Surroundings: proc.Surroundings{Adopters: []int{1, k.front.PID, k.keeper.PID}},
		}
		signature.Place(k.began)
		k.subject.Finder = tree.Track(signature, k.subject.Table)
	}
	k.driver = drive.New(k.options, k.subject)
}

// killKeeper has the front take over, from what the keeper last told it.
func (k *keeper) killKeeper() {
	progress := k.driver.Progress
	k.stopper = k.front
	k.exit(k.keeper)
	k.release(k.keeper)
	k.supervise()
	k.driver.Resume(progress)
	k.driver.Fire(stop.Died, result.Cause{})
}

// step is one turn of the loop, which waits no longer than it is told to.
func (k *keeper) step(longest time.Duration) {
	k.sleep(min(k.driver.Wait(), k.limiter.Wait(), longest))
	hasChildren := false
	for _, p := range slices.Clone(k.processes) {
		if p.PPID == k.stopper.PID && p.Zombie {
			k.release(p)
			k.reaps++
			k.driver.Reaped(p.PID)
		} else if p.PPID == k.stopper.PID {
			hasChildren = true
		}
	}
	if !hasChildren && k.hasSubreaper {
		k.driver.Fire(stop.Empty, result.Cause{})
	}
	k.driver.CheckCommand()
	k.limiter.Advance(k.driver)
	k.driver.Advance()
	k.call()
}

func (k *keeper) done() bool { return k.driver.State.Phase == stop.Done }
