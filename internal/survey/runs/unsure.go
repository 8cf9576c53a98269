package runs

import (
	"errors"
	"os"

	"github.com/diewith/diewith/internal/end/result"
	"github.com/diewith/diewith/internal/end/tree"
	"github.com/diewith/diewith/internal/sys/proc"
	"github.com/diewith/diewith/internal/sys/snapshot"
)

// A daemon that sets its title overwrites its marker, and one that is not dumpable
// hides it. Once both diewith processes are gone, nothing ties such a daemon to
// its run. It is never signalled, but a sweep says that it may have missed it.

// opaqueDaemon is a daemon whose marker cannot be read.
type opaqueDaemon struct {
	proc.Info
	user        int
	parentBirth proc.Birth
}

// findOpaqueDaemons lists the daemons that started no earlier than since.
func findOpaqueDaemons(table *snapshot.Snapshot, since proc.Birth) (daemons []opaqueDaemon) {
	for _, info := range table.Rows {
		parent := table.At(info.PPID)
		if info.Birth < since || info.Zombie || info.TTY != 0 || info.SID == parent.SID || parent.Name == tree.KeeperName {
			continue
		}
		environment, err := proc.Environ(info.PID)
		if !tree.IsOverwritten(environment) && !errors.Is(err, os.ErrPermission) {
			continue
		}
		if user := table.Owner(info); user >= 0 {
			daemons = append(daemons, opaqueDaemon{info, user, parent.Birth})
		}
	}
	return daemons
}

// Unsure names the daemons that may have been a run's, though nothing proves it.
func (s *Survey) Unsure(r *Run) (names result.Names) {
	// A proxy starts nothing but runs, and each of those has a record of its own.
	if r.State == Active || r.Contain != "" || r.Sleep != nil {
		return names
	}
	for _, daemon := range s.opaqueDaemons() {
		// Whoever adopted a process of the run was there before the run.
		if !r.HasMember(daemon.PID) && daemon.user == r.User && daemon.Birth >= r.Keeper.Birth && daemon.parentBirth <= r.Front.Birth {
			names.Add(daemon.Describe)
		}
	}
	return names
}
