// Package watch tells when the launcher, or anything else that a run depends
// on, is gone.
//
// Events are hints; one check decides. A pidfd, a parent-death signal, a kqueue
// event, an eBPF record and a poll tick all lead to the same question, whether
// this exact process has exited, so a wrong or repeated wake-up ends nothing.
//
// Without a pidfd, the parent is gone once getppid no longer names it. Any other
// process is gone once its PID is vacant, is a zombie's, or has another start time.
// A failed read is not a death, and a start time never overrules intact ancestry.
//
// A launcher can die before we have looked for it. That shows in a parent that is in
// another session, or that adopts orphans. The command is then not started if stdin
// and stdout have lost their other ends, and otherwise runs with a warning.
package watch

import (
	"errors"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/fallback"
	"github.com/diewith/diewith/internal/end/stop"
	"github.com/diewith/diewith/internal/sys/kernel"
	"github.com/diewith/diewith/internal/sys/proc"
	"github.com/diewith/diewith/pidfd"
)

// backstop is how often a process is polled when a hint should report its
// death, in case the hint is lost.
const backstop = 2 * time.Second

// Hint is a descriptor that polls readable when a process may have exited.
type Hint interface {
	Fd() int
	Drain()
}

// HintSource starts a Hint for some processes.
type HintSource func(pids ...int) (Hint, error)

// Set watches the targets of a plan. The zero value watches nothing.
type Set struct {
	child   int
	watches []watched
	hint    Hint
	// interval is the usual time between polls, or 0 if pidfds make polling needless. pause is the
	// time until the next poll, which is shorter after a hint.
	interval, pause time.Duration
	due             time.Time
}

type watched struct {
	Target
	process fallback.Process
}

// Start begins to watch. bpf is needed for that backend only.
func Start(plan Plan, bpf HintSource) (*Set, error) {
	set := &Set{child: plan.Child}
	var pids []int
	for _, target := range plan.Targets {
		watch := watched{Target: target}
		if target.Handle < 0 {
			if err := watch.process.UnmarshalText([]byte(target.Pin)); err != nil {
				return nil, err
			}
			pids = append(pids, target.PID)
		}
		set.watches = append(set.watches, watch)
	}
	if len(pids) == 0 {
		return set, nil
	}
	onlyParent := len(pids) == 1 && plan.Targets[0].Role == Parent
	set.interval = max(backstop, plan.PollInterval)
	announced := false
	if plan.Backend != BPF {
		announced = set.startKqueue(pids)
	}
	switch {
	case plan.Backend == BPF:
		if bpf == nil {
			return nil, Unavailable(BPF, errors.ErrUnsupported)
		}
		var err error
		if set.hint, err = bpf(pids...); err != nil {
			return nil, Unavailable(BPF, err)
		}
	case announced:
	case onlyParent && (plan.Backend == Pdeath || plan.Child != os.Getpid()):
		// A signal reports the parent's death, or its own child does.
	default:
		set.interval = plan.PollInterval
	}
	set.pause = set.interval
	set.due = time.Now().Add(set.pause)
	return set, nil
}

type kqueueHint struct{ *fallback.Notifier }

func (k kqueueHint) Drain() { k.Notifier.Drain() }

// startKqueue reports whether every exit will be announced.
func (s *Set) startKqueue(pids []int) (all bool) {
	notifier, err := fallback.NewNotifier()
	if err != nil {
		return false
	}
	s.hint, all = kqueueHint{notifier}, true
	for _, pid := range pids {
		all = notifier.WatchExit(pid) == nil && all
	}
	return all
}

// AppendFds adds the descriptors that announce a death.
func (s *Set) AppendFds(fds []unix.PollFd) []unix.PollFd {
	for _, watch := range s.watches {
		if watch.Handle >= 0 {
			fds = append(fds, unix.PollFd{Fd: int32(watch.Handle), Events: unix.POLLIN})
		}
	}
	if s.hint != nil {
		fds = append(fds, unix.PollFd{Fd: int32(s.hint.Fd()), Events: unix.POLLIN})
	}
	return fds
}

// Await is the package's Await, cut short when the set must be polled.
func (s *Set) Await(fds []unix.PollFd, wait time.Duration) {
	Await(fds, min(wait, s.untilDue()))
}

func (s *Set) untilDue() time.Duration {
	if s.interval == 0 {
		return stop.Forever
	}
	return time.Until(s.due)
}

// Poll checks the targets if it is time to, or if one of the descriptors that
// AppendFds gave is ready.
func (s *Set) Poll(fds []unix.PollFd) (dead Target, found bool) {
	ready := slices.ContainsFunc(fds, func(fd unix.PollFd) bool { return fd.Revents != 0 })
	switch {
	case ready && s.interval == 0:
		return s.Check()
	case ready && s.hint != nil:
		// A hint comes a little before the death can be confirmed.
		s.hint.Drain()
		s.pause = time.Millisecond
	case ready:
	case s.untilDue() > s.pause/2: // checking early saves a wake-up of its own
		return Target{}, false
	default:
		s.pause = min(2*s.pause, s.interval)
	}
	s.due = time.Now().Add(s.pause)
	return s.Check()
}

// Check returns a target that has died. The set then watches nothing more.
func (s *Set) Check() (dead Target, found bool) {
	for _, watch := range s.watches {
		if s.gone(watch) {
			*s = Set{}
			return watch.Target, true
		}
	}
	return Target{}, false
}

func (s *Set) gone(watch watched) bool {
	if watch.Handle >= 0 {
		exited, _ := pidfd.FromFd(watch.Handle).Exited()
		return exited
	}
	if watch.Role == Parent {
		if parent, known := s.parent(); known && (parent == watch.PID || !proc.DebuggersReparent()) {
			return parent != watch.PID
		}
	}
	if !watch.process.Gone() {
		return false
	}
	// A process that is still our ancestor is alive, whatever its start time now reads.
	ancestors, _ := proc.Ancestors(s.child)
	return !slices.Contains(ancestors, watch.PID)
}

// parent is getppid on behalf of the plan's child.
func (s *Set) parent() (pid int, known bool) {
	if s.child == os.Getpid() {
		return kernel.Getppid(), true
	}
	info, err := proc.Read(s.child)
	// Once the child has been reaped, its number may be anyone's.
	return info.PPID, err == nil && os.Getppid() == s.child
}

// Await waits for a descriptor or for the time to pass. An early return is
// harmless, as every caller checks for itself what is due.
func Await(fds []unix.PollFd, wait time.Duration) {
	milliseconds := (min(max(wait, 0), 24*time.Hour) + time.Millisecond - 1) / time.Millisecond
	if _, err := unix.Poll(fds, int(milliseconds)); err != nil && !errors.Is(err, unix.EINTR) {
		time.Sleep(time.Millisecond) // ENOMEM is temporary, and spinning would not help
	}
}
