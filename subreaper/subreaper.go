// Package subreaper makes a process the parent of its orphaned descendants, so
// that none can escape by outliving its own parent, and reaps and lists them.
//
// Adoption needs Linux 3.4 or FreeBSD 10.2. Reaping and listing work on every
// Unix. What a system lacks gives an error that wraps [errors.ErrUnsupported].
package subreaper

import (
	"errors"
	"syscall"

	"github.com/diewith/diewith/internal/sys/proc"
)

// ErrNoChildren says that the process has no child, alive or dead. In a
// subreaper this proves that it has no descendant either, which no listing can,
// provided that [Enable] came before its first child.
var ErrNoChildren = errors.New("no child processes")

// Enable makes this process adopt its orphaned descendants from now on. It
// must then call [Reap] on SIGCHLD, or they pile up as zombies.
//
// Call it before starting any child. On FreeBSD a process belongs to the reaper
// that it was forked under, so the children that exist already, and all of
// their descendants, are not covered.
func Enable() error { return enable() }

// Change is a child's exit, stop or continuation.
type Change struct {
	PID    int
	Status syscall.WaitStatus
}

// Reap collects one child's change without blocking; its PID is 0 if none is
// waiting. It takes any child's status, so a process must have one caller of
// Reap and no other waiter, [os/exec.Cmd.Wait] included.
func Reap() (Change, error) { return reap() }

// Descendants lists the live descendants of a process, parents first. The list
// is out of date at once, and may miss a process that forks or is adopted
// meanwhile.
func Descendants(pid int) ([]int, error) {
	family, err := proc.NewFamily()
	if err != nil {
		return nil, err
	}
	var found []int
	seen := map[int]bool{pid: true}
	for queue := []int{pid}; len(queue) > 0; queue = queue[1:] {
		for _, child := range family.Children(queue[0]) {
			if info, err := proc.Read(child); err == nil && !info.Zombie && !seen[child] {
				seen[child] = true
				found = append(found, child)
				queue = append(queue, child)
			}
		}
	}
	return found, nil
}
