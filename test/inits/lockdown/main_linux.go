// Lockdown unmounts /proc, becomes nobody with no capabilities, and then becomes
// its arguments. runc cannot start a container that has no /proc.
package main

import (
	"errors"
	"log"
	"os"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

const nobody = 65534

func main() {
	runtime.LockOSThread() // the bounding set is the thread's
	err := unix.Unmount("/proc", unix.MNT_DETACH)
	for _, capability := range []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_SETUID, unix.CAP_SETGID, unix.CAP_SETPCAP} {
		err = errors.Join(err, unix.Prctl(unix.PR_CAPBSET_DROP, capability, 0, 0, 0))
	}
	if err = errors.Join(err, syscall.Setgid(nobody), syscall.Setuid(nobody)); err == nil {
		err = syscall.Exec(os.Args[1], os.Args[1:], os.Environ())
	}
	log.Fatal(err)
}
