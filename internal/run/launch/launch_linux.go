package launch

import (
	"bytes"
	"errors"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/end/probe"
	"github.com/diewith/diewith/internal/end/tree"
	"github.com/diewith/diewith/internal/sys/platform"
	"github.com/diewith/diewith/internal/sys/proc"
)

// NewTripwire returns a tripwire that the next spawn inherits. It does without
// one if descriptors are scarce.
func NewTripwire() (t Tripwire) {
	const roomy = 64
	var limit unix.Rlimit
	if platform.Portable || unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) != nil || limit.Cur < roomy {
		return t
	}
	for range 2 {
		var ends [2]int
		if unix.Pipe(ends[:]) == nil {
			t.Ends = append(t.Ends, ends[:]...)
		}
	}
	return t
}

// Arm aims the tripwire at a job. The kernel holds on to the process or group
// itself, so a later one with the same number is safe.
func (t Tripwire) Arm(started *Started) {
	command := started.Command.Info()
	targets := []int{-command.PGID, -command.PID}
	if started.Placement == SharedGroup {
		targets[0] = command.PID // the rest of that group is the launcher's
	}
	if t.CommandOnly {
		targets = []int{command.PID, command.PID}
	}
	for i, fd := range t.Ends {
		if _, err := unix.FcntlInt(uintptr(fd), unix.F_SETSIG, int(unix.SIGKILL)); err == nil {
			// The owner comes last, as gVisor signals it the moment that O_ASYNC is set.
			_, _ = unix.FcntlInt(uintptr(fd), unix.F_SETFL, unix.O_ASYNC)
			_, _ = unix.FcntlInt(uintptr(fd), unix.F_SETOWN, targets[i/2])
		}
	}
}

// SessionNice returns the nice value that the command's new session should have.
// Linux shares the processor among sessions first, and gives each new one a full
// share, so the command's own value would count for nothing.
func (f Front) SessionNice() (nice int) {
	if f.Terminal {
		return 0
	}
	if fd, err := unix.Open("/proc/self/autogroup", unix.O_RDONLY|unix.O_CLOEXEC, 0); err == nil {
		defer unix.Close(fd)
		var buf [64]byte
		n, _ := unix.Read(fd, buf[:])
		_, value, _ := bytes.Cut(buf[:max(n, 0)], []byte("nice "))
		nice, _ = strconv.Atoi(string(bytes.TrimSpace(value)))
	}
	// A direct run that leads its session would have that full share too.
	if priority, err := unix.Getpriority(unix.PRIO_PROCESS, 0); err == nil && f.Session != f.PID {
		nice = min(nice+max(20-priority, 0), 19) // the call returns 20 minus the nice value
	}
	return nice
}

// setSessionNice does nothing where sessions have no such value.
func setSessionNice(leader, nice int) {
	if nice == 0 || proc.Check() != nil {
		return
	}
	// Ordinary users share a limit of one such write in 100 ms.
	fd, err := unix.Open(proc.Path(leader, "autogroup"), unix.O_WRONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return
	}
	defer unix.Close(fd)
	for range 3 {
		if _, err := unix.Write(fd, []byte(strconv.Itoa(nice))); !errors.Is(err, unix.EAGAIN) {
			return
		}
		time.Sleep(101 * time.Millisecond)
	}
}

// Scheduling is a process's scheduling policy and priority.
type Scheduling unix.SchedAttr

// SchedulingLostInFork returns ours if a child would not inherit it, as after chrt -R.
func SchedulingLostInFork() Scheduling {
	if attr, err := unix.SchedGetAttr(0, 0); err == nil && attr.Flags&unix.SCHED_FLAG_RESET_ON_FORK != 0 {
		return Scheduling(*attr)
	}
	return Scheduling{}
}

func (s Scheduling) giveTo(pid int) {
	if s != (Scheduling{}) {
		_ = unix.SchedSetAttr(pid, (*unix.SchedAttr)(&s), 0) // it may need a privilege that was dropped since
	}
}

// startGroup makes a process group whose leader is dead. The group lasts until that is reaped, and
// after that for as long as it has another member. The leader is a bare fork, as a Go runtime's
// threads could use up the process limit.
func (*Options) startGroup() (*tree.Child, error) {
	leader, err := probe.Exiting()
	if err == nil {
		// setpgid works on a child that has not called exec, even once the child has exited.
		err = unix.Setpgid(leader.Info().PID, leader.Info().PID)
	}
	return leader, err
}
