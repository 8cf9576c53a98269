package launch

import (
	"bytes"
	"errors"
	"os"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/platform"
	"github.com/diewith/diewith/internal/probe"
	"github.com/diewith/diewith/internal/proc"
	"github.com/diewith/diewith/internal/tree"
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
func (t Tripwire) Arm(job *Job) {
	command := job.Command.Info()
	targets := []int{-command.PGID, -command.PID}
	if job.Placement == SharedGroup {
		targets[0] = command.PID // the rest of that group is the launcher's
	}
	for i, fd := range t.Ends {
		_, ownerErr := unix.FcntlInt(uintptr(fd), unix.F_SETOWN, targets[i/2])
		if _, err := unix.FcntlInt(uintptr(fd), unix.F_SETSIG, int(unix.SIGKILL)); err == nil && ownerErr == nil {
			_, _ = unix.FcntlInt(uintptr(fd), unix.F_SETFL, unix.O_ASYNC)
		}
	}
}

// carryPriority makes nice count in the command's new session. Linux shares the
// processor among sessions first, and gives each new one a full share.
func (j *Job) carryPriority() {
	path := func(pid int) string { return "/proc/" + strconv.Itoa(pid) + "/autogroup" }
	nice := 0
	if line, err := os.ReadFile(path(j.Origin.PID)); err == nil {
		nice, _ = strconv.Atoi(string(bytes.TrimSpace(line[bytes.LastIndexByte(line, ' ')+1:])))
	}
	// A direct run that leads its session would have that full share too.
	if priority, err := unix.Getpriority(unix.PRIO_PROCESS, 0); err == nil && j.Origin.Session != j.Origin.PID {
		nice = min(nice+max(20-priority, 0), 19) // the call returns 20 minus the nice value
	}
	if nice == 0 || proc.Check() != nil {
		return
	}
	file, err := os.OpenFile(path(j.Command.Info().SID), os.O_WRONLY, 0)
	if err != nil {
		return
	}
	defer file.Close()
	// Ordinary users share a limit of one such write in 100 ms.
	for range 3 {
		if _, err := unix.Write(int(file.Fd()), []byte(strconv.Itoa(nice))); !errors.Is(err, unix.EAGAIN) {
			return
		}
		time.Sleep(101 * time.Millisecond)
	}
}

// startGroup makes a process group whose leader is dead. The group lasts until
// that is reaped, and after that for as long as it has another member.
func (*Options) startGroup() (*tree.Child, error) {
	leader, err := probe.Exiting()
	if err == nil {
		// This works on a child that has not exec'd, even once it has exited.
		err = unix.Setpgid(leader.Info().PID, leader.Info().PID)
	}
	return leader, err
}
