package diewith

import (
	"fmt"

	"github.com/diewith/diewith/internal/proc"
)

// Child is a process as [Children] found it.
type Child struct {
	PID  int
	Args []string

	identity proc.Identity
}

// Children lists the live children of all of a process's threads. If match is
// not nil, it keeps only those whose arguments it accepts.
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
	for _, info := range table {
		if info.PPID != pid || info.Zombie {
			continue
		}
		args, _ := proc.Args(info.PID) // another user's may be unreadable
		if !info.Gone() && (match == nil || match(args)) {
			children = append(children, Child{PID: info.PID, Args: args, identity: info.Identity})
		}
	}
	return children, nil
}
