//go:build !linux

package tree

import (
	"runtime"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/end/result"
	"github.com/diewith/diewith/internal/sys/proc"
	"github.com/diewith/diewith/subreaper"
)

// freeBSDNoWait is WNOWAIT. Of these systems only FreeBSD adopts orphans, so
// only there do the answers matter.
const freeBSDNoWait = 8

// childState asks the kernel whether pid is our child, without reaping it.
func childState(pid int) (ours, exited bool) {
	if runtime.GOOS != "freebsd" {
		return false, false
	}
	waitable, err := unix.Wait4(pid, nil, unix.WNOHANG|freeBSDNoWait, nil)
	return err == nil, err == nil && waitable != 0
}

// HasChildren reports whether this process has a child, alive or dead.
func HasChildren() bool {
	ours, _ := childState(-1)
	return ours
}

// reapAfterNotice gives no notice of a child that exits between its two calls.
func reapAfterNotice(child *Child) (subreaper.Change, error) {
	if info, err := proc.Read(child.info.PID); err == nil && info.Zombie {
		child.BeforeReap(result.Status{})
	}
	return subreaper.Reap()
}
