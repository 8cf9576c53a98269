//go:build darwin || freebsd || openbsd || netbsd || model

package inspect

import (
	"slices"
	"strconv"

	"github.com/diewith/diewith/internal/sys/kernel"
	"github.com/diewith/diewith/internal/sys/peers"
	"github.com/diewith/diewith/internal/sys/proc"
)

// newPeers adds nothing, as every socket describes itself.
func (*Inspector) newPeers() *peers.Inspector { return &peers.Inspector{} }

// PortOwners says that these systems do not tell which users listen on a port.
func (*Inspector) PortOwners(int) (users []int, known bool, _ error) { return nil, false, nil }

// Directory returns the working directory, or "" if it is hidden.
func Directory(pid int) string {
	var directories xnuDirectories
	if kernel.ProcInfoWhole(aboutProcess, pid, flavourDirectories, 0, directories[:]) != nil {
		return ""
	}
	return directories.working()
}

// mayBeDeleted has no mark to go by, as macOS gives the last name that it had.
func mayBeDeleted(directory string) bool { return directory != "" }

// ManagesServices reports whether the process is launchd.
func ManagesServices(process proc.Info) bool {
	return kernel.System == kernel.MacOS && process.PID == 1
}

// ServiceOf says whether a child of launchd seems to be one of its jobs, which
// lead a process group and have it as their first parent. That is no proof, as
// an exec makes launchd the first parent of an orphan too.
func ServiceOf(pid int) Service {
	child, errChild := proc.Read(pid)
	launchd, errLaunchd := proc.Read(1)
	if errChild != nil || errLaunchd != nil || child.PGID != pid || child.Lineage.ParentID != launchd.Lineage.ID {
		return Service{}
	}
	return Service{ID: strconv.Itoa(pid)}
}

// Holding returns those of the processes that listen on a port.
func (in *Inspector) Holding(port int, among []proc.Info) (holders []int, _ error) {
	for _, process := range among {
		sockets, err := in.Sockets(process.PID)
		if err != nil {
			return nil, err
		}
		if slices.Contains(sockets.Ports(), port) {
			holders = append(holders, process.PID)
		}
	}
	return holders, nil
}
