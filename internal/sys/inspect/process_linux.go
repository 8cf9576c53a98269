//go:build !model

package inspect

import (
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"

	"github.com/diewith/diewith/internal/sys/proc"
)

// Directory returns the working directory, or "" if it is hidden.
func Directory(pid int) string {
	directory, err := os.Readlink(proc.Path(pid, "cwd"))
	if err != nil {
		directory, _ = os.Readlink(proc.Path(proc.LiveThread(pid), "cwd"))
	}
	return directory
}

// mayBeDeleted goes by the kernel's mark, which a name can also end in.
func mayBeDeleted(directory string) bool { return strings.HasSuffix(directory, " (deleted)") }

// ManagesServices reports whether the process is a service manager. systemd
// keeps itself in the unit init.scope, for the system and for each user. So it
// does whatever was there before it, which on WSL is every terminal.
func ManagesServices(process proc.Info) bool {
	return process.Name == "systemd" && path.Base(unitOf(process.PID)) == "init.scope"
}

// ServiceOf says which service a child of a service manager is in.
func ServiceOf(pid int) Service {
	unit := unitOf(pid)
	if !strings.HasSuffix(unit, ".service") {
		return Service{}
	}
	environment, _ := proc.Environ(pid)
	return Service{ID: unit, Name: path.Base(unit), Main: slices.Contains(environment, "SYSTEMD_EXEC_PID="+strconv.Itoa(pid))}
}

// unitOf returns the cgroup of the innermost systemd unit that holds a process.
func unitOf(pid int) string {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return ""
	}
	groups, _ := process.Cgroups()
	for _, group := range groups {
		if group.HierarchyID != 0 && !slices.Contains(group.Controllers, "name=systemd") {
			continue
		}
		for dir := group.Path; len(dir) > 1; dir = path.Dir(dir) {
			if kind := path.Ext(dir); kind == ".service" || kind == ".scope" {
				return dir
			}
		}
	}
	return ""
}
