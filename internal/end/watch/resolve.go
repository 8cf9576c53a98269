package watch

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/diewith/diewith/fallback"
	"github.com/diewith/diewith/internal/end/result"
	"github.com/diewith/diewith/internal/sys/proc"
	"github.com/diewith/diewith/pidfd"
)

// DefaultPollInterval is how often a process is checked when nothing reports
// its death.
const DefaultPollInterval = 100 * time.Millisecond

// createTimeTolerance allows for the boot time, which psutil's figure is built
// on and which moves by up to 4 s when the clock is stepped.
const createTimeTolerance = 5 * time.Second

// Options say which processes to watch, and how.
type Options struct {
	NoParent bool
	// FindLauncher looks past the parent, unless Launcher names it.
	FindLauncher bool
	// Launcher is an ancestor to watch, or 0.
	Launcher int
	Others   []int
	// CreateTime is in nanoseconds since the epoch, or 0. It is Launcher's, or
	// else that of the only one of Others.
	CreateTime   int64
	Backend      Backend
	PollInterval time.Duration
}

// Role says how a watched process is related to us.
type Role uint8

// The roles.
const (
	Other Role = iota
	Parent
	Ancestor
)

// Target is one watched process, in a form that can be handed to a child.
type Target struct {
	PID  int
	Role Role
	// Handle is a pidfd, or -1 if Pin, a fallback.Process, names the process.
	Handle int
	Pin    string
}

// String says what the target is, for a message.
func (t Target) String() string {
	if t.Role == Other {
		return fmt.Sprintf("watched process %d", t.PID)
	}
	return fmt.Sprintf("the launcher (%d)", t.PID)
}

// Cause describes the target's death as the cause of a stop.
func (t Target) Cause() result.Cause {
	reason := result.Launcher
	if t.Role == Other {
		reason = result.Watched
	}
	return result.Cause{Reason: reason, Text: t.String() + " is gone", PID: t.PID}
}

// Plan is the processes to watch, each one pinned and found alive.
type Plan struct {
	Backend      Backend
	PollInterval time.Duration
	// Child is the process that the roles refer to.
	Child int
	// Adopted says that the launcher had probably gone before we looked.
	Adopted bool
	Targets []Target
}

// Launcher returns the furthest watched ancestor, or 0.
func (p Plan) Launcher() int {
	launcher := 0
	for _, target := range p.Targets {
		if target.Role != Other {
			launcher = target.PID
		}
	}
	return launcher
}

// Resolve pins the processes. One that is gone already is an error.
func Resolve(options Options) (Plan, error) {
	plan := Plan{PollInterval: options.PollInterval, Child: os.Getpid()}
	if plan.PollInterval == 0 {
		plan.PollInterval = DefaultPollInterval
	}
	if err := plan.choose(options); err != nil {
		return plan, err
	}
	if len(plan.Targets) == 0 && options.Backend == Auto {
		return plan, nil
	}
	var err error
	if plan.Backend, err = Choose(options.Backend); err != nil {
		return plan, err
	}
	if plan.Backend == BPF && len(plan.Targets) == 0 {
		// Only loading it shows that it is available, so give it something to
		// watch that cannot die first.
		plan.Targets = []Target{{PID: plan.Child, Role: Other}}
	}
	for i := range plan.Targets {
		target := &plan.Targets[i]
		if err := target.pin(plan.Backend); err != nil {
			return plan, err
		}
		// Checked after pinning, so that what passes is what is watched.
		if err := target.confirm(options); err != nil {
			return plan, err
		}
	}
	return plan, nil
}

// choose lists the targets.
func (p *Plan) choose(options Options) (err error) {
	// In a container the parent may be invisible, and shows as 0. It is then not watched.
	parent := os.Getppid()
	if parent != 0 && (!options.NoParent || options.Launcher == parent) {
		p.Targets = append(p.Targets, Target{PID: parent, Role: Parent})
	}
	var ancestors []int
	switch {
	case options.Launcher != 0 && options.Launcher != parent:
		ancestors = []int{options.Launcher}
	case options.Launcher == 0 && options.FindLauncher && len(p.Targets) > 0:
		ancestors, p.Adopted, err = findLauncher(parent)
	}
	for _, pid := range ancestors {
		p.Targets = append(p.Targets, Target{PID: pid, Role: Ancestor})
	}
	for _, pid := range options.Others {
		p.Targets = append(p.Targets, Target{PID: pid, Role: Other})
	}
	return err
}

func (t *Target) pin(backend Backend) (err error) {
	t.Handle = -1
	if backend == Pidfd {
		var handle *pidfd.Handle
		if handle, err = pidfd.Open(t.PID); err == nil {
			t.Handle = handle.Fd()
		}
	} else {
		var process fallback.Process
		if process, err = fallback.Find(t.PID); err == nil {
			pin, _ := process.MarshalText()
			t.Pin = string(pin)
		}
	}
	if errors.Is(err, os.ErrProcessDone) {
		return t.Gone()
	}
	if err != nil {
		return fmt.Errorf("cannot watch %s: %w; give the ID of a process, not of a thread", t, err)
	}
	return nil
}

// Gone is the error for a target that died before the command could start.
func (t Target) Gone() error {
	return fmt.Errorf("%s is already gone, so the command was not started", t)
}

func (t Target) confirm(options Options) error {
	owner := t.PID == options.Launcher && t.Role == Ancestor || t.Role == Other && options.Launcher == 0
	switch t.Role {
	case Parent:
		if os.Getppid() != t.PID {
			return t.Gone()
		}
	case Ancestor:
		ancestors, err := proc.Ancestors(os.Getpid())
		if slices.Contains(ancestors, t.PID) {
			return nil // being our ancestor identifies it, so a wrong create time is ignored
		}
		if err == nil && options.Launcher == 0 {
			return t.Gone()
		}
		if err == nil || os.Getppid() == 0 {
			return fmt.Errorf("%s is no longer an ancestor, so it is already gone and the command was not started; "+
				"to watch a process that is not an ancestor, use --pid", t)
		}
	case Other:
	}
	if owner && options.CreateTime != 0 {
		return t.checkCreateTime(time.Unix(0, options.CreateTime))
	}
	return nil
}

func (t Target) checkCreateTime(wanted time.Time) error {
	info, err := proc.Read(t.PID)
	if err != nil {
		return nil //nolint:nilerr // a failed read is not a death
	}
	created, err := proc.CreateTime(info.Birth)
	if drift := created.Sub(wanted).Abs(); err == nil && drift > createTimeTolerance {
		return fmt.Errorf("%w: the process with that number started %s away from --create-time", t.Gone(), drift.Round(time.Second))
	}
	return nil
}
