//go:build darwin || freebsd || openbsd || netbsd || model

package proc

import (
	"cmp"
	"encoding/binary"

	"github.com/diewith/diewith/internal/sys/kernel"
)

// Calls and flavors of proc_info, from xnu's bsd/sys/proc_info.h and
// proc_info_private.h.
const (
	callPIDInfo     = 2
	flavorTask      = 4  // PROC_PIDTASKINFO
	flavorLineage   = 17 // PROC_PIDUNIQIDENTIFIERINFO
	flavorCoalition = 20 // PROC_PIDCOALITIONINFO

	callDescriptorInfo = 3
	flavorSocket       = 3 // PROC_PIDFDSOCKETINFO
	flavorPipe         = 6 // PROC_PIDFDPIPEINFO
)

type taskInfo struct {
	resident uint64
	running  bool
}

func readTaskInfo(pid int) (taskInfo, error) {
	var task [96]byte // struct proc_taskinfo
	err := kernel.ProcInfoWhole(callPIDInfo, pid, flavorTask, 0, task[:])
	return taskInfo{
		resident: binary.NativeEndian.Uint64(task[8:]),      // pti_resident_size
		running:  binary.NativeEndian.Uint32(task[88:]) > 0, // pti_numrunning
	}, err
}

// readLineage returns the zero Lineage if the kernel does not say.
func readLineage(pid int) Lineage {
	const zombiesToo = 1
	var ids [56]byte // struct proc_uniqidentifierinfo
	if kernel.ProcInfoWhole(callPIDInfo, pid, flavorLineage, zombiesToo, ids[:]) != nil {
		return Lineage{}
	}
	return Lineage{
		ID:            binary.NativeEndian.Uint64(ids[16:]), // p_uniqueid
		ParentID:      binary.NativeEndian.Uint64(ids[24:]), // p_puniqueid
		Version:       binary.NativeEndian.Uint32(ids[32:]), // p_idversion
		ParentVersion: binary.NativeEndian.Uint32(ids[36:]), // p_orig_ppidversion
	}
}

// Coalition returns the number of the process's resource coalition, or 0 if that is unknown.
func Coalition(pid int) uint64 {
	var ids [40]byte // struct proc_pidcoalitioninfo
	if kernel.System != kernel.MacOS || kernel.ProcInfoWhole(callPIDInfo, pid, flavorCoalition, 0, ids[:]) != nil {
		return 0
	}
	return binary.NativeEndian.Uint64(ids[:])
}

// readStream describes a pipe or a socket. A named FIFO is neither here.
func readStream(pid, fd int) (_ Pipe, found bool) {
	// Both structures begin with the open flags, and have their handle in one place.
	const pipeSize, socketSize, handle, peer, readable, writable = 184, 792, 160, 168, 1, 2
	var info [socketSize]byte
	socket := kernel.ProcInfoWhole(callDescriptorInfo, pid, flavorPipe, fd, info[:pipeSize]) != nil
	if socket && kernel.ProcInfoWhole(callDescriptorInfo, pid, flavorSocket, fd, info[:]) != nil {
		return Pipe{}, false
	}
	flags, id := binary.NativeEndian.Uint32(info[:]), binary.NativeEndian.Uint64(info[handle:])
	if !socket && flags&readable == 0 {
		// Each end has a handle. The reading end's names the pipe, while that is open.
		id = cmp.Or(binary.NativeEndian.Uint64(info[peer:]), id)
	}
	return Pipe{ID: PipeID{Inode: id}, Reads: flags&readable != 0, Writes: flags&writable != 0, Socket: socket}, true
}
