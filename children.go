package diewith

import (
	"fmt"
	"time"

	"github.com/diewith/diewith/internal/sys/proc"
)

// Child is a process as [Children] found it.
type Child struct {
	PID  int
	Args []string

	identity proc.Identity
}

// Children lists the live children of all of a process's threads. If match is
// not nil, it keeps only those whose arguments it accepts. The watchers that
// this package starts are left out.
func Children(pid int, match func(args []string) bool) ([]Child, error) {
	if _, err := proc.Read(pid); err != nil {
		return nil, fmt.Errorf("diewith: list the children of process %d: %w", pid, err)
	}
	// The kernel's own lists of children are cheaper, but skip some while their
	// siblings exit, and the caller has only this one look.
	table, err := proc.Table()
	if err != nil {
		return nil, fmt.Errorf("diewith: list the children of process %d: %w", pid, err)
	}
	var children []Child
	deadline := time.Now().Add(execWait)
	for _, info := range table {
		if info.PPID != pid || info.Zombie {
			continue
		}
		args := awaitArgs(info.Identity, deadline)
		if !info.Gone() && !isReexec(args) && (match == nil || match(args)) {
			children = append(children, Child{PID: info.PID, Args: args, identity: info.Identity})
		}
	}
	return children, nil
}

// execWait bounds the wait for processes that have no arguments.
const execWait = 250 * time.Millisecond

// awaitArgs allows for a spawn returning before the child's exec has put its
// arguments in place. Another user's may be unreadable, and are then nil.
func awaitArgs(id proc.Identity, deadline time.Time) []string {
	for {
		args, err := proc.Args(id.PID)
		if len(args) > 0 || err != nil || id.Gone() || time.Now().After(deadline) {
			return args
		}
		time.Sleep(time.Millisecond)
	}
}
