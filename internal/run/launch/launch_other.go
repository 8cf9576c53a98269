//go:build !linux

package launch

import (
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/end/tree"
	"github.com/diewith/diewith/internal/run/link"
)

// NewTripwire returns none, as only Linux lets a pipe send SIGKILL.
func NewTripwire() Tripwire { return Tripwire{} }

// Arm does nothing.
func (Tripwire) Arm(*Started) {}

// SessionNice returns 0, as a session has no priority of its own here.
func (Front) SessionNice() int { return 0 }

func setSessionNice(int, int) {}

// Scheduling is empty, as a fork keeps the scheduling policy here.
type Scheduling struct{}

// SchedulingLostInFork returns none.
func SchedulingLostInFork() Scheduling { return Scheduling{} }

func (Scheduling) giveTo(int) {}

// startGroup makes a process group whose leader is dead. The group lasts until
// that is reaped, and after that for as long as it has another member.
func (o *Options) startGroup() (*tree.Child, error) {
	pid, gate, err := link.Spawn(o.Executable, GateName, nil, &syscall.SysProcAttr{Setpgid: true})
	if err != nil {
		return nil, err
	}
	defer gate.Close()
	leader := tree.SpawnedPID(pid)
	_ = leader.Member().Signal(unix.SIGKILL) // before its runtime has cost anything
	return leader, nil
}
