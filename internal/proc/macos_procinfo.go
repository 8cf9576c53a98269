//go:build darwin || freebsd || openbsd || netbsd || model

package proc

import (
	"encoding/binary"
	"fmt"
	"os"

	"github.com/diewith/diewith/internal/kernel"
)

// Calls and flavors of proc_info, from xnu's bsd/sys/proc_info.h and
// proc_info_private.h.
const (
	callPIDInfo = 2

	flavorTask    = 4  // PROC_PIDTASKINFO
	flavorLineage = 17 // PROC_PIDUNIQIDENTIFIERINFO
)

// procInfo fills all of buf, or fails.
func procInfo(call, pid, flavor, arg int, buf []byte) error {
	size, err := kernel.ProcInfo(call, pid, flavor, arg, buf)
	if err == nil && size != len(buf) {
		return fmt.Errorf("proc_info returned %d bytes, not %d", size, len(buf))
	}
	return os.NewSyscallError("proc_info", err)
}

func taskResidentBytes(pid int) (uint64, error) {
	var task [96]byte // struct proc_taskinfo
	err := procInfo(callPIDInfo, pid, flavorTask, 0, task[:])
	return binary.NativeEndian.Uint64(task[8:]), err // pti_resident_size
}

// readLineage returns the zero Lineage if the kernel does not say.
func readLineage(pid int) Lineage {
	const zombiesToo = 1
	var ids [56]byte // struct proc_uniqidentifierinfo
	if procInfo(callPIDInfo, pid, flavorLineage, zombiesToo, ids[:]) != nil {
		return Lineage{}
	}
	return Lineage{
		ID:            binary.NativeEndian.Uint64(ids[16:]), // p_uniqueid
		ParentID:      binary.NativeEndian.Uint64(ids[24:]), // p_puniqueid
		Version:       binary.NativeEndian.Uint32(ids[32:]), // p_idversion
		ParentVersion: binary.NativeEndian.Uint32(ids[36:]), // p_orig_ppidversion
	}
}
