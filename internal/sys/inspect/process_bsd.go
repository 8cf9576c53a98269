//go:build darwin || freebsd || openbsd || netbsd || model

package inspect

import (
	"encoding/binary"
	"strconv"

	"github.com/diewith/diewith/internal/sys/kernel"
	"github.com/diewith/diewith/internal/sys/peers"
	"github.com/diewith/diewith/internal/sys/proc"
)

// The flavours of macOS's proc_info. The BSDs answer none.
const flavourTask, flavourDirectories = 4, 9

// ask reports whether all of the answer was filled in.
func ask(pid, flavour int, answer []byte) bool {
	const aboutProcess = 2
	size, err := kernel.ProcInfo(aboutProcess, pid, flavour, 0, answer)
	return err == nil && size == len(answer)
}

// newPeers adds nothing, as every socket describes itself.
func newPeers() *peers.Inspector { return &peers.Inspector{} }

// PortOwners says that these systems do not tell which users listen on a port.
func PortOwners(int) (users []int, known bool, _ error) { return nil, false, nil }

func usageOf(pid int) Usage {
	var task xnuTask
	if !ask(pid, flavourTask, task[:]) {
		memory, _ := proc.Memory(pid)
		return Usage{Memory: memory}
	}
	// Unlike mach_timebase_info, this is right under Rosetta too.
	var ticksPerSecond [8]byte
	answer, _ := kernel.Sysctl("hw.tbfrequency")
	copy(ticksPerSecond[:], answer)
	return task.usage(binary.LittleEndian.Uint64(ticksPerSecond[:]))
}

// Directory returns the working directory, or "" if it is hidden.
func Directory(pid int) string {
	var directories xnuDirectories
	if !ask(pid, flavourDirectories, directories[:]) {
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
