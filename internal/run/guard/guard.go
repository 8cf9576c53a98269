// Package guard ends a host's registered process groups when the host dies.
//
// The host is the guard's nearest ancestor in the host's group. It is watched, so
// that a forked child which holds the pipe open cannot hide its death. Each group is
// pinned as its line is read (see tree.Group), so a later one with the same number
// gets no signal.
package guard

import (
	"cmp"
	"errors"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/end/drive"
	"github.com/diewith/diewith/internal/end/stop"
	"github.com/diewith/diewith/internal/end/tree"
	"github.com/diewith/diewith/internal/end/watch"
	"github.com/diewith/diewith/internal/format/eventlog"
	"github.com/diewith/diewith/internal/run/self"
	"github.com/diewith/diewith/internal/sys/proc"
	"github.com/diewith/diewith/internal/sys/signals"
	"github.com/diewith/diewith/internal/sys/spawn"
)

// Options are the guard's flags.
type Options struct {
	// HostGroup is the host's process group; 0 means our parent's.
	HostGroup int
	Grace     time.Duration
}

// ErrSharedGroup says that whatever kills the host would kill the guard too.
var ErrSharedGroup = errors.New("the guard is in its host's process group and would be killed with it; start it in a new session")

// fewGroups is how many may be registered before the empty ones are dropped.
const fewGroups = 256

type guard struct {
	log    *eventlog.Logger
	groups map[int]*registered
	// protected are our own group and the host's.
	protected  []int
	parser     parser
	stdinEnded bool
	// pruneAt is the number of groups at which the empty ones are next dropped.
	pruneAt int

	started      time.Time
	lastRegister time.Duration
	pacer        drive.Pacer
}

// Run serves requests on stdin until it closes, the host dies or SIGTERM comes,
// and then ends the registered groups.
func Run(options Options, log *eventlog.Logger) error {
	if err := self.ReserveDescriptors(self.LoneDescriptors, 0); err != nil {
		return err
	}
	if err := signals.Catch(); err != nil {
		return err
	}
	signals.CatchRest()
	own, _ := unix.Getpgid(0)
	parents := -1 // a parent outside our PID namespace has no group here
	if parent := os.Getppid(); parent != 0 {
		parents, _ = proc.Group(parent)
	}
	hostGroup := cmp.Or(options.HostGroup, parents)
	if own == hostGroup || own == 0 {
		return ErrSharedGroup
	}
	host, alive := watchHost(hostGroup)
	spawn.Release(unix.Stdin)
	spawn.LeaveDirectory()
	g := &guard{log: log, groups: map[int]*registered{}, protected: []int{own, parents, hostGroup}, started: time.Now(), pruneAt: fewGroups}
	if alive {
		g.serve(host)
	}
	// What the host wrote before it died still counts, up to a pipe's worth.
	for reads := 0; reads < 256 && !g.stdinEnded && stdinReady(); reads++ {
		g.read()
	}
	g.end(options.Grace)
	return nil
}

func stdinReady() bool {
	fds := []unix.PollFd{{Fd: int32(unix.Stdin), Events: unix.POLLIN}}
	watch.Await(fds, 0)
	return fds[0].Revents != 0
}

func (g *guard) serve(host *watch.Set) {
	var fds []unix.PollFd
	for !g.stdinEnded {
		fds = append(fds[:0], unix.PollFd{Fd: int32(unix.Stdin), Events: unix.POLLIN}, signals.PollFd())
		fds = host.AppendFds(fds)
		host.Await(fds, g.untilRefresh())
		if fds[0].Revents != 0 {
			g.read()
		}
		if _, dead := host.Poll(fds[2:]); dead {
			return
		}
		for _, arrival := range signals.Take(nil) {
			switch arrival.Signal {
			case unix.SIGCHLD:
				if _, dead := host.Check(); dead {
					return
				}
			case unix.SIGTERM:
				return
			}
		}
		if g.untilRefresh() <= 0 {
			g.refresh()
		}
	}
}

// read serves what is waiting on stdin.
func (g *guard) read() {
	var buf [4096]byte
	n, err := unix.Read(unix.Stdin, buf[:])
	if n <= 0 {
		g.stdinEnded = !errors.Is(err, unix.EINTR) && !errors.Is(err, unix.EAGAIN)
		return
	}
	current := sync.OnceValue(liveByGroup)
	for _, request := range g.parser.feed(buf[:n]) {
		g.drop(request.group)
		if request.register && !slices.Contains(g.protected, request.group) {
			g.groups[request.group] = &registered{Group: tree.PinGroup(request.group, func() []proc.Info { return current()[request.group] })}
			g.lastRegister = time.Since(g.started)
		}
	}
	// A host need not unregister, and must not be able to fill our memory.
	if len(g.groups) > g.pruneAt {
		for id, group := range g.groups {
			if group.Vacant() {
				g.drop(id)
			}
		}
		g.pruneAt = max(2*len(g.groups), fewGroups)
	}
}

func (g *guard) drop(id int) {
	if group, found := g.groups[id]; found {
		group.Release()
		delete(g.groups, id)
	}
}

// untilRefresh returns the time until the groups that have no handle should be
// looked at, so that their members still identify them once the leader is gone.
func (g *guard) untilRefresh() time.Duration {
	for _, group := range g.groups {
		if !group.HasHandle() {
			return g.pacer.IdleDue(g.lastRegister) - time.Since(g.started)
		}
	}
	return stop.Forever
}

func (g *guard) refresh() {
	began, current := time.Since(g.started), liveByGroup()
	for id, group := range g.groups {
		if !group.HasHandle() {
			group.Prove(current[id])
		}
	}
	g.pacer.Scanned(began, time.Since(g.started), tree.Census{})
}
